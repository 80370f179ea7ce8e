package scriptadmin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/primaries"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
)

// Listing is the caches, and the scripts of the catalogue.
type Listing struct {
	Primaries []Cache        `json:"primaries"`
	Scripts   []ListedScript `json:"scripts"`
}

// ListedScript is a Script with the primaries that lack either of its forms.
type ListedScript struct {
	Script
	MissingOn []string `json:"missing_on"`
}

// Cache is one primary's script cache.
type Cache struct {
	Primary string          `json:"primary"`
	Scripts int64           `json:"cached_scripts"`
	Bytes   int64           `json:"bytes"`
	has     map[string]bool // by SHA
}

// List compares the catalogue with every primary's cache.
func List(ctx context.Context, client *stockade.Client) (Listing, error) {
	scripts, err := readCatalogue(ctx, client)
	if err != nil {
		return Listing{}, err
	}
	caches, err := primaries.VisitAll(ctx, client, func(ctx context.Context, primary *redis.Client) (Cache, error) {
		return inspectCache(ctx, primary, scripts)
	})
	listing := Listing{Scripts: scripts}
	for _, result := range caches {
		cache := result.Value
		listing.Primaries = append(listing.Primaries, cache)
		for i, s := range scripts {
			if !cache.has[s.SHA] || !cache.has[s.GuardedSHA] {
				scripts[i].MissingOn = append(scripts[i].MissingOn, cache.Primary)
			}
		}
	}
	return listing, err
}

func readCatalogue(ctx context.Context, client *stockade.Client) ([]ListedScript, error) {
	rdb, key := catalogue(client)
	entries, err := rdb.HGetAll(ctx, key).Result()
	if err != nil {
		return nil, engine.Unavailable(err)
	}
	scripts := []ListedScript{}
	for _, file := range slices.Sorted(maps.Keys(entries)) {
		s := ListedScript{Script: Script{File: file}, MissingOn: []string{}}
		if _, err := fmt.Sscanf(entries[file], catalogueEntry, &s.SHA, &s.GuardedSHA); err != nil {
			return nil, engine.Unavailable(fmt.Errorf("the entry for %q in %s has a format that this version does not know", file, key))
		}
		scripts = append(scripts, s)
	}
	return scripts, nil
}

func inspectCache(ctx context.Context, primary *redis.Client, scripts []ListedScript) (Cache, error) {
	cache := Cache{Primary: redisurl.Address(primary)}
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
	if len(shas) == 0 {
		return cache, nil
	}
	exists, err := primary.ScriptExists(ctx, shas...).Result()
	cache.has = map[string]bool{}
	for i, found := range exists {
		cache.has[shas[i]] = found
	}
	return cache, err
}
