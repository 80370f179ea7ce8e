package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/redisurl"
	"github.com/stockade-go/stockade/script"
)

// cachedScript is a file that script load has put in the cache.
type cachedScript struct {
	File string `json:"file"`
	// SHA names the script as it was written, and GuardedSHA with its rollback.
	SHA        string `json:"sha"`
	GuardedSHA string `json:"guarded_sha"`
}

// Redis cannot list its script cache, so script load keeps a catalogue: a hash
// from the file's name to "1 SHA GUARDED_SHA", where 1 is the format's version.
const catalogueEntry = "1 %s %s"

func catalogue(client *stockade.Client) (rdb redis.UniversalClient, key string) {
	e := (*engine.Engine)(client)
	return e.Redis(), e.Key("script", "loaded")
}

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

type scriptFlushCmd struct {
	Yes bool `short:"y" help:"Do not ask."`
}

func (c *scriptFlushCmd) Run(ctx context.Context, a *app) error {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	if !c.Yes && !confirm(ctx, "This removes the cached scripts of every application on every primary.\nClients that do not reload after NOSCRIPT will fail. Go on?") {
		return fmt.Errorf("%w: nothing was flushed; answer y, or pass --yes", stockade.ErrRefused)
	}
	visited, err := visitPrimaries(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
		if err := primary.ScriptFlush(ctx).Err(); err != nil {
			return "", err
		}
		return "flushed", nil
	})
	if err != nil {
		return err
	}
	if err := a.reportStatuses(visited); err != nil {
		return err
	}
	rdb, key := catalogue(client)
	if err := rdb.Del(ctx, key).Err(); err != nil {
		return engine.Unavailable(fmt.Errorf("the caches are empty, but the notes for script list remain: %w", err))
	}
	return nil
}
