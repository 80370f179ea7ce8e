package shard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// registryKey is the set of the names of redis-only sales, which no ledger lists.
func (p *Pool) registryKey() string { return p.Engine.Key("sales", codec.RedisOnly) }

// Register adds the name of a redis-only sale to the list, or removes it.
func (p *Pool) Register(ctx context.Context, name string, exists bool) error {
	command := "SREM"
	if exists {
		command = "SADD"
	}
	_, err := p.scripts.command.Write(ctx, []string{p.registryKey()}, command, name)
	return err
}

// Registered returns the names in that list. One is registered before its sale is made, and the sale may have been lost since.
func (p *Pool) Registered(ctx context.Context) ([]string, error) {
	reply, err := p.scripts.command.Read(ctx, p.registryKey(), "SMEMBERS")
	return reply.Texts(), err
}

// Exists reports whether Redis holds a sale under a name.
func (p *Pool) Exists(ctx context.Context, name string) (bool, error) {
	reply, err := p.scripts.command.Read(ctx, p.shardKey(name, 0, 1), "HEXISTS", "\tsale")
	if errors.Is(err, engine.ErrWrongType) {
		return false, nil
	}
	return reply.Int() == 1, err
}

// Recorded returns the ledger's sales under this prefix.
func (p *Pool) Recorded(ctx context.Context) (mine []journal.Sale, err error) {
	if p.Store == nil {
		return nil, nil
	}
	ctx, cancel := p.QueryContext(ctx)
	defer cancel()
	sales, err := p.Store.List(ctx)
	for _, sale := range sales {
		if sale.Prefix == p.Engine.Config().Prefix {
			mine = append(mine, sale)
		}
	}
	return mine, problem.Ledger(err)
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// CheckLedger returns ErrWrongLedger if the ledger has no sale under the prefix, and Redis has one of another ledger.
func (p *Pool) CheckLedger(ctx context.Context) error {
	if recorded, err := p.Recorded(ctx); err != nil || len(recorded) > 0 || p.Store == nil {
		return err
	}
	var foreign sync.Map
	pattern := globEscaper.Replace(p.Engine.Config().Prefix) + "sale:{*}"
	err := p.Engine.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
		keys := primary.ScanType(ctx, 0, pattern, 5000, "hash").Iterator()
		for key := range keys.Vals(ctx) {
			stored, err := primary.HGet(ctx, key, "\tsale").Result()
			if identity, _ := parseIdentity(key, stored); err == nil && identity.Ledger != "" && identity.Ledger != p.Store.ID() {
				foreign.Store(key, identity.Ledger)
				return nil
			}
		}
		return keys.Err()
	})
	for key, ledger := range foreign.Range {
		return fmt.Errorf("%w: Redis has the sale %s of ledger %s, and this process has ledger %s, which has no sale under that prefix; "+
			"give it the same database as the others, or a key prefix of its own", problem.ErrWrongLedger, key, ledger, p.Store.ID())
	}
	if _, refused := errors.AsType[redis.Error](err); err == nil || refused {
		return nil // Where SCAN is not allowed, each sale still refuses the process.
	}
	return engine.Unavailable(err)
}
