package main

import (
	"context"
	"fmt"
	"io"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/lua"

	// Each feature adds its functions to the library.
	_ "github.com/stockade-go/stockade/limit"
	_ "github.com/stockade-go/stockade/lock"
	_ "github.com/stockade-go/stockade/sale"
)

type functionsCmd struct {
	Load functionsLoadCmd `cmd:"" help:"Install or update the library on every primary. It is safe to repeat."`
}

type functionsLoadCmd struct{}

var errNoFunctions = engine.NewError(engine.ErrRefused, "functions_unsupported",
	"this server has no Functions, which need Redis 7 or Valkey. Upgrade it, or call stockade serve over HTTP, which works on Redis 6.2")

func (*functionsLoadCmd) Run(ctx context.Context, a *app) error {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	library, functions := lua.Library()
	visited, err := visitPrimaries(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
		return installLibrary(ctx, primary, library)
	})
	if err != nil {
		return err
	}
	statuses, failure := statusesOf(visited)
	report := struct {
		Library   string          `json:"library"`
		Functions []string        `json:"functions"`
		Primaries []primaryStatus `json:"primaries"`
	}{lua.LibraryName, functions, statuses}
	err = a.print(report, func(w io.Writer) {
		printStatuses(w, statuses)
		if failure != nil {
			return
		}
		fmt.Fprintf(w, "\nThe library %s has:\n", lua.LibraryName)
		for _, function := range functions {
			fmt.Fprintln(w, " ", function)
		}
	})
	if err != nil {
		return err
	}
	return exitAfter(failure)
}

func installLibrary(ctx context.Context, primary *redis.Client, library *lua.Script) (status string, err error) {
	present, err := primary.FunctionList(ctx, redis.FunctionListQuery{LibraryNamePattern: lua.LibraryName, WithCode: true}).Result()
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
	}
	// REPLACE swaps the library in one step, so callers never find a function missing.
	if err := primary.FunctionLoadReplace(ctx, library.Source).Err(); err != nil {
		return "", engine.Unavailable(&engine.ScriptError{Message: library.Locate(err.Error())})
	}
	return status, nil
}
