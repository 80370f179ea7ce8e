package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script"
)

type scriptLoadCmd struct {
	Files []string `arg:"" name:"file" help:"Lua files, or folders of them."`
}

func (c *scriptLoadCmd) Run(ctx context.Context, a *app) error {
	files, err := readLuaFiles(c.Files)
	if err != nil {
		return err
	}
	runner, client, err := a.connectScripts(ctx)
	if err != nil {
		return err
	}
	var report struct {
		Scripts   []cachedScript `json:"scripts"`
		Primaries int            `json:"primaries"`
	}
	entries := map[string]string{}
	for _, file := range files {
		loaded, primaries, err := loadScript(ctx, runner, client, file)
		if err != nil {
			return err
		}
		report.Scripts, report.Primaries = append(report.Scripts, loaded), primaries
		entries[loaded.File] = fmt.Sprintf(catalogueEntry, loaded.SHA, loaded.GuardedSHA)
	}
	rdb, key := catalogue(client)
	if err := rdb.HSet(ctx, key, entries).Err(); err != nil {
		return engine.Unavailable(fmt.Errorf("the scripts are loaded, but could not be noted for script list: %w", err))
	}
	return a.print(report, func(w io.Writer) {
		fmt.Fprintln(w, "FILE\tSHA\tGUARDED SHA")
		for _, s := range report.Scripts {
			fmt.Fprintf(w, "%s\t%s\t%s\n", s.File, s.SHA, s.GuardedSHA)
		}
	})
}

func loadScript(ctx context.Context, runner *script.Runner, client *stockade.Client, file luaFile) (loaded cachedScript, primaries int, err error) {
	s, err := runner.Add(file.name, file.text)
	if err != nil {
		return loaded, 0, err
	}
	if loaded.GuardedSHA, err = s.Load(ctx); errors.Is(err, stockade.ErrInvalid) {
		return loaded, 0, explainSyntax(file, err)
	} else if err != nil {
		return loaded, 0, err
	}
	visited, err := visitPrimaries(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
		return primary.ScriptLoad(ctx, s.Source()).Result()
	})
	for _, v := range visited {
		if v.err != nil {
			return loaded, 0, engine.Unavailable(fmt.Errorf("%s: %w", v.address, v.err))
		}
		loaded.File, loaded.SHA = file.name, v.result
	}
	return loaded, len(visited), err
}
