// Package scriptadmin manages the script caches and the Function libraries of all primaries.
package scriptadmin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/luafile"
	"github.com/stockade-go/stockade/internal/cli/primaries"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script"
)

// Status is a word for what happened on one primary, such as "flushed", or its error.
type Status = primaries.Result[string]

// Script is a file that Load has put in the caches.
type Script struct {
	File string `json:"file"`
	// SHA names the script as it was written, and GuardedSHA with its rollback.
	SHA        string `json:"sha"`
	GuardedSHA string `json:"guarded_sha"`
}

// Redis cannot list its script cache, so Load keeps a catalogue: a hash
// from the file's name to "1 SHA GUARDED_SHA", where 1 is the format's version.
const catalogueEntry = "1 %s %s"

func catalogue(client *stockade.Client) (rdb redis.UniversalClient, key string) {
	e := (*engine.Engine)(client)
	return e.Redis(), e.Key("script", "loaded")
}

// Loaded is what Load did.
type Loaded struct {
	Scripts   []Script `json:"scripts"`
	Primaries int      `json:"primaries"`
}

// Load puts each file in every primary's cache, both as it is written and with its rollback.
func Load(ctx context.Context, client *stockade.Client, runner *script.Runner, files []luafile.File) (Loaded, error) {
	var loaded Loaded
	entries := map[string]string{}
	for _, file := range files {
		guarded, err := runner.Add(file.Name, file.Text)
		if err != nil {
			return Loaded{}, err
		}
		guardedSHA, err := guarded.Load(ctx)
		if errors.Is(err, stockade.ErrInvalid) {
			return Loaded{}, file.ExplainSyntax(err)
		} else if err != nil {
			return Loaded{}, err
		}
		shas, err := primaries.VisitAll(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
			return primary.ScriptLoad(ctx, guarded.Source()).Result()
		})
		if err != nil {
			return Loaded{}, err
		}
		cached := Script{File: file.Name, GuardedSHA: guardedSHA}
		for _, sha := range shas {
			cached.SHA = sha.Value // the same on each
		}
		loaded.Scripts, loaded.Primaries = append(loaded.Scripts, cached), len(shas)
		entries[file.Name] = fmt.Sprintf(catalogueEntry, cached.SHA, cached.GuardedSHA)
	}
	rdb, key := catalogue(client)
	if err := rdb.HSet(ctx, key, entries).Err(); err != nil {
		return Loaded{}, engine.Unavailable(fmt.Errorf("the scripts are loaded, but could not be noted for script list: %w", err))
	}
	return loaded, nil
}

// Flush empties every primary's cache and, if none failed, the catalogue. It may return statuses with an error.
func Flush(ctx context.Context, client *stockade.Client) ([]Status, error) {
	statuses, err := primaries.Visit(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
		if err := primary.ScriptFlush(ctx).Err(); err != nil {
			return "", err
		}
		return "flushed", nil
	})
	if err != nil || slices.ContainsFunc(statuses, func(s Status) bool { return s.Err != nil }) {
		return statuses, err
	}
	rdb, key := catalogue(client)
	if err := rdb.Del(ctx, key).Err(); err != nil {
		return statuses, engine.Unavailable(fmt.Errorf("the caches are empty, but the notes for script list remain: %w", err))
	}
	return statuses, nil
}
