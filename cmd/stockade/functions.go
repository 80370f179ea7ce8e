package main

import (
	"context"
	"fmt"
	"io"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/scriptadmin"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/doctor"
	"github.com/stockade-go/stockade/script"
)

type functionsCmd struct {
	Load functionsLoadCmd `cmd:"" help:"Install or update a library on every primary. It is safe to repeat."`
}

type functionsLoadCmd struct {
	Folder  string `arg:"" optional:"" help:"Your own scripts, to install with rollback. Without it, Stockade's library is installed."`
	Name    string `help:"The name of the folder's library, which starts each function's name. By default, the folder's."`
	Replace bool   `help:"Go ahead even if that removes functions, or replaces a library from elsewhere."`
}

func (c *functionsLoadCmd) Run(ctx context.Context, a *app) error {
	library, err := c.library()
	if err != nil {
		return err
	}
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	mayRemove := c.Replace || c.Folder == "" // Stockade's own library is always its to replace
	visited, err := scriptadmin.Install(ctx, client, library, mayRemove)
	if err != nil {
		return err
	}
	statuses, failure := statusesOf(visited)
	if failure == nil && c.Folder == "" {
		doctor.WarnOfUncheckedLocks(ctx, client)
	}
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
		return scriptadmin.OwnLibrary(), nil
	}
	return scriptadmin.FolderLibrary(c.Folder, c.Name)
}
