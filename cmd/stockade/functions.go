package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/script"

	// Each feature adds its functions to the library.
	_ "github.com/stockade-go/stockade/limit"
	_ "github.com/stockade-go/stockade/lock"
	_ "github.com/stockade-go/stockade/sale"
)

type functionsCmd struct {
	Load functionsLoadCmd `cmd:"" help:"Install or update a library on every primary. It is safe to repeat."`
}

type functionsLoadCmd struct {
	Folder  string `arg:"" optional:"" help:"Your own scripts, to install with rollback. Without it, Stockade's library is installed."`
	Name    string `help:"The name of the folder's library, which starts each function's name. By default, the folder's."`
	Replace bool   `help:"Go ahead even if that removes functions, or replaces a library from elsewhere."`
}

var errNoFunctions = engine.NewError(engine.ErrRefused, "functions_unsupported",
	"this server has no Functions: they need Redis 7 or Valkey, and some managed services leave them out. Only FCALL callers need them; call stockade serve over HTTP instead")

func (c *functionsLoadCmd) Run(ctx context.Context, a *app) error {
	library, err := c.library()
	if err != nil {
		return err
	}
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	visited, err := visitPrimaries(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
		return c.install(ctx, primary, library)
	})
	if err != nil {
		return err
	}
	statuses, failure := statusesOf(visited)
	report := struct {
		Library   string          `json:"library"`
		Functions []string        `json:"functions"`
		Primaries []primaryStatus `json:"primaries"`
	}{library.Name, library.Functions, statuses}
	err = a.print(report, func(w io.Writer) {
		printStatuses(w, statuses)
		if failure != nil {
			return
		}
		fmt.Fprintf(w, "\nThe library %s has:\n", library.Name)
		for _, function := range library.Functions {
			fmt.Fprintln(w, " ", function)
		}
	})
	if err != nil {
		return err
	}
	return exitAfter(failure)
}

func (c *functionsLoadCmd) library() (script.Library, error) {
	if c.Folder == "" {
		if c.Name != "" || c.Replace {
			return script.Library{}, engine.Invalidf("--name and --replace need a folder of scripts")
		}
		own, functions := lua.Library()
		return script.Library{Name: lua.LibraryName, Source: own.Source, Functions: functions}, nil
	}
	if info, err := os.Stat(c.Folder); err == nil && !info.IsDir() {
		return script.Library{}, engine.Invalidf("%s is not a folder; a library is made from all the scripts of one", c.Folder)
	}
	// Redis would blame a line of the library for a syntax error, and not the file.
	files, err := readLuaFiles([]string{c.Folder})
	if err != nil {
		return script.Library{}, err
	}
	for _, file := range files {
		if err := checkSyntax(file); err != nil {
			return script.Library{}, err
		}
	}
	folder, err := filepath.Abs(c.Folder)
	if err != nil {
		return script.Library{}, err
	}
	return script.NewLibrary(cmp.Or(c.Name, strings.ReplaceAll(filepath.Base(folder), "-", "_")), os.DirFS(folder))
}

func (c *functionsLoadCmd) install(ctx context.Context, primary *redis.Client, library script.Library) (status string, err error) {
	present, err := primary.FunctionList(ctx, redis.FunctionListQuery{LibraryNamePattern: library.Name, WithCode: true}).Result()
	// The pattern ignores case, but the names of libraries do not.
	present = slices.DeleteFunc(present, func(other redis.Library) bool { return other.Name != library.Name })
	switch {
	case redis.HasErrorPrefix(err, "unknown command"):
		return "unsupported", errNoFunctions
	case err != nil:
		return "", err
	case len(present) == 0:
		status = "installed"
	case present[0].Code == library.Source:
		return "unchanged", nil
	default:
		status = "updated"
		if loss := lossByReplacing(present[0], library); loss != "" && c.Folder != "" && !c.Replace {
			return "kept", engine.NewError(engine.ErrRefused, "library_in_use", loss+". Choose another --name, or pass --replace")
		}
	}
	// REPLACE swaps the library in one step, so callers never find a function missing.
	err = primary.FunctionLoadReplace(ctx, library.Source).Err()
	switch {
	case err == nil:
		return status, nil
	case redis.HasErrorPrefix(err, "Function "), redis.HasErrorPrefix(err, "Error "):
		return "", engine.Invalidf("Redis does not take the library: %w", err)
	}
	return "", engine.Unavailable(err)
}

// lossByReplacing guards against a wrong folder or name, which would break the callers of another library.
func lossByReplacing(installed redis.Library, library script.Library) string {
	if !script.IsLibrary(installed.Code) {
		return "the installed library " + library.Name + " was not made from a folder of scripts"
	}
	var lost []string
	for _, function := range installed.Functions {
		if !slices.Contains(library.Functions, function.Name) {
			lost = append(lost, function.Name)
		}
	}
	if len(lost) == 0 {
		return ""
	}
	slices.Sort(lost)
	return "this would remove " + strings.Join(lost, ", ")
}
