package scriptadmin

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/luafile"
	"github.com/stockade-go/stockade/internal/cli/primaries"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/script"

	// Each feature adds its functions to the library.
	_ "github.com/stockade-go/stockade/limit"
	_ "github.com/stockade-go/stockade/lock"
	_ "github.com/stockade-go/stockade/sale"
)

var errNoFunctions = engine.NewError(engine.ErrRefused, "functions_unsupported",
	"this server has no Functions: they need Redis 7 or Valkey, and some managed services leave them out. Only FCALL callers need them; call stockade serve over HTTP instead")

// OwnLibrary returns Stockade's functions.
func OwnLibrary() script.Library {
	own, functions := lua.Library()
	return script.Library{Name: lua.LibraryName, Source: own.Source, Functions: functions}
}

// FolderLibrary makes a library of a folder's scripts. The name is the folder's by default.
func FolderLibrary(path, name string) (script.Library, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return script.Library{}, engine.Invalidf("%s is not a folder; a library is made from all the scripts of one", path)
	}
	// Redis would blame a line of the library for a syntax error, and not the file.
	files, err := luafile.ReadAll([]string{path})
	if err != nil {
		return script.Library{}, err
	}
	for _, file := range files {
		if err := file.CheckSyntax(); err != nil {
			return script.Library{}, err
		}
	}
	folder, err := filepath.Abs(path)
	if err != nil {
		return script.Library{}, err
	}
	return script.NewLibrary(cmp.Or(name, strings.ReplaceAll(filepath.Base(folder), "-", "_")), os.DirFS(folder))
}

// Install loads a library on every primary. Without mayRemove, it keeps one whose callers would lose a function.
func Install(ctx context.Context, client *stockade.Client, library script.Library, mayRemove bool) ([]Status, error) {
	return primaries.Visit(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
		return install(ctx, primary, library, mayRemove)
	})
}

func install(ctx context.Context, primary *redis.Client, library script.Library, mayRemove bool) (status string, err error) {
	present, err := primary.FunctionList(ctx, redis.FunctionListQuery{LibraryNamePattern: library.Name, WithCode: true}).Result()
	// The pattern ignores case, but the names of libraries do not.
	present = slices.DeleteFunc(present, func(other redis.Library) bool { return other.Name != library.Name })
	switch {
	case engine.Declined(err) && !redis.HasErrorPrefix(err, "NOPERM"):
		return "unsupported", errNoFunctions
	case err != nil:
		return "", err
	case len(present) == 0:
		status = "installed"
	case present[0].Code == library.Source:
		return "unchanged", nil
	default:
		status = "updated"
		if loss := lossByReplacing(present[0], library); loss != "" && !mayRemove {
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
