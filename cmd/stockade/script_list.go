package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
)

type scriptListCmd struct{}

type listedScript struct {
	cachedScript
	MissingOn []string `json:"missing_on"`
}

type scriptCache struct {
	Primary string `json:"primary"`
	Scripts int64  `json:"cached_scripts"`
	Bytes   int64  `json:"bytes"`
	holds   []bool // for each listed script, its two SHAs
}

func (*scriptListCmd) Run(ctx context.Context, a *app) error {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	var report struct {
		Primaries []scriptCache  `json:"primaries"`
		Scripts   []listedScript `json:"scripts"`
	}
	if report.Scripts, err = readCatalogue(ctx, client); err != nil {
		return err
	}
	visited, err := visitPrimaries(ctx, client, func(ctx context.Context, primary *redis.Client) (scriptCache, error) {
		return inspectCache(ctx, primary, report.Scripts)
	})
	if err != nil {
		return err
	}
	for _, v := range visited {
		if v.err != nil {
			return engine.Unavailable(fmt.Errorf("%s: %w", v.address, v.err))
		}
		report.Primaries = append(report.Primaries, v.result)
		for i := range report.Scripts {
			if !v.result.holds[2*i] || !v.result.holds[2*i+1] {
				report.Scripts[i].MissingOn = append(report.Scripts[i].MissingOn, v.address)
			}
		}
	}
	return a.print(report, func(w io.Writer) {
		fmt.Fprintln(w, "PRIMARY\tCACHED SCRIPTS\tBYTES")
		for _, p := range report.Primaries {
			fmt.Fprintf(w, "%s\t%d\t%d\n", p.Primary, p.Scripts, p.Bytes)
		}
		if len(report.Scripts) == 0 {
			fmt.Fprintln(w, "\nRedis does not name its scripts; those from stockade script load are listed here.")
			return
		}
		fmt.Fprintln(w, "\nFILE\tSHA\tGUARDED SHA\tSTATE")
		for _, s := range report.Scripts {
			state := "loaded"
			if len(s.MissingOn) > 0 {
				state = "missing on " + strings.Join(s.MissingOn, ", ")
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", terminalText(s.File), terminalText(s.SHA), terminalText(s.GuardedSHA), state)
		}
	})
}

func readCatalogue(ctx context.Context, client *stockade.Client) ([]listedScript, error) {
	rdb, key := catalogue(client)
	entries, err := rdb.HGetAll(ctx, key).Result()
	if err != nil {
		return nil, engine.Unavailable(err)
	}
	scripts := []listedScript{}
	for _, file := range slices.Sorted(maps.Keys(entries)) {
		s := listedScript{cachedScript{File: file}, []string{}}
		if _, err := fmt.Sscanf(entries[file], catalogueEntry, &s.SHA, &s.GuardedSHA); err != nil {
			return nil, engine.Unavailable(fmt.Errorf("the entry for %q in %s has a format that this version does not know", file, key))
		}
		scripts = append(scripts, s)
	}
	return scripts, nil
}

func inspectCache(ctx context.Context, primary *redis.Client, scripts []listedScript) (scriptCache, error) {
	cache := scriptCache{Primary: redisurl.Address(primary)}
	info := primary.InfoMap(ctx, "memory")
	if info.Err() != nil {
		return cache, info.Err()
	}
	cache.Scripts, _ = strconv.ParseInt(info.Item("Memory", "number_of_cached_scripts"), 10, 64)
	cache.Bytes, _ = strconv.ParseInt(info.Item("Memory", "used_memory_scripts"), 10, 64)
	var shas []string
	for _, s := range scripts {
		shas = append(shas, s.SHA, s.GuardedSHA)
	}
	var err error
	if len(shas) > 0 {
		cache.holds, err = primary.ScriptExists(ctx, shas...).Result()
	}
	return cache, err
}
