package main

import (
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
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
