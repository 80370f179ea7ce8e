package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/format1"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

func errNeedsUpgrade(name string) error {
	return fmt.Errorf("%w: sale %q is stored as the first release left it. A process that only reads does not upgrade it, "+
		"as that stops the first release's processes; start a server, or run: stockade ledger migrate", problem.ErrNotLoaded, name)
}

// inFormat1 reports whether a stored identity is that of this same shard, from the first release.
func (s *Shard) inFormat1(stored string) (format1.Shard, bool) {
	identity, isOld := format1.Identity(stored)
	current := identity
	current.Format = fmt.Sprint(codec.Version)
	return format1.Shard{
		Engine: s.pool.Engine, Script: s.pool.scripts.format, Command: s.pool.scripts.command, Key: s.Key, Identity: identity,
	}, isOld && current.String() == s.identity
}

// drain takes as long as a write-behind sale's backlog does, but no query of it may hang for ever.
func (s *Shard) drain(ctx context.Context, old format1.Shard) error {
	if _, err := s.pool.Home.Reside(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, LongQuery)
	defer cancel()
	return old.Drain(ctx, s.pool.Store)
}

func (s *Shard) upgradeTables(ctx context.Context) error {
	if s.Replica.Known().Format != 1 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*LongQuery)
	defer cancel()
	return format1.UpgradeTables(ctx, s.pool.Store, s.InLedger(), s.Sale.Durability)
}

// convert upgrades a redis-only sale in the background, so that it outlasts the caller's deadline. It waits for a while.
func (s *Shard) convert(ctx context.Context, old format1.Shard) error {
	ended := make(chan error, 1)
	s.pool.Go(func() {
		err := old.Convert(s.pool.Life, func(ctx context.Context, key string, attempt int64) (format1.Builder, error) {
			l, err := s.beginLoad(ctx, key, attempt, journal.Position{})
			return &converter{loader: l, skus: map[string]bool{}}, err
		})
		if errors.Is(err, replica.ErrOvertaken) {
			err = nil
		}
		s.pool.hints.add(s, time.Now())
		ended <- problem.Aside(err)
	})
	select {
	case err := <-ended:
		return err
	case <-time.After(s.pool.Timeout() / 2):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// converter implements format1.Builder.
type converter struct {
	*loader
	skus map[string]bool
}

func (c *converter) Add(ctx context.Context, note codec.Note) error {
	switch note.Kind {
	case codec.NoteItem:
		row, err := codec.ItemRow(strings.TrimPrefix(note.Name, codec.PrefixItem), note.Value)
		if err != nil || c.skus[row.SKU] { // A scan may give a field twice.
			return err
		}
		c.skus[row.SKU] = true
		return c.addItem(ctx, row)
	case codec.NoteBalances:
		return c.addRecord(ctx, codec.PrefixBalances+note.Name, note.Value)
	case codec.NoteRecord, codec.NoteReceipt:
		return c.addRecord(ctx, note.Name, note.Value)
	}
	return c.add(ctx, stepOrders, note.Name, note.Value)
}

func (c *converter) Finish(ctx context.Context) error {
	var skus []string
	for sku := range c.skus {
		skus = append(skus, sku)
	}
	for some := range slices.Chunk(skus, pairsPerStep) {
		if err := c.shard.IndexSKUs(ctx, some); err != nil {
			return err
		}
	}
	if err := c.settle(ctx); err != nil {
		return err
	}
	return c.open(ctx, false)
}
