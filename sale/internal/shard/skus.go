package shard

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// SKUs returns up to limit of the sale's SKUs in the order of their bytes, delisted ones too, from the first that is not below from.
func (s *Sale) SKUs(ctx context.Context, from string, limit int) (skus []string, err error) {
	home := s.First()
	if !s.HasLedger() {
		reply, err := s.Pool.scripts.command.Read(ctx, home.SKUKey(), "ZRANGEBYLEX", "["+from, "+", "LIMIT", "0", strconv.Itoa(limit))
		return reply.Texts(), err
	}
	ctx, cancel := s.Pool.QueryContext(ctx)
	defer cancel()
	rows, err := s.Pool.Store.Items(ctx, home.InLedger(), from, limit)
	for _, row := range rows {
		skus = append(skus, row.SKU)
	}
	return skus, problem.Ledger(err)
}

// IndexSKUs adds SKUs to the sorted set of a redis-only sale.
func (s *Shard) IndexSKUs(ctx context.Context, skus []string) error {
	args := []string{"ZADD"}
	for _, sku := range skus {
		args = append(args, "0", sku)
	}
	if len(skus) == 0 {
		return nil
	}
	_, err := s.pool.scripts.command.Write(ctx, []string{s.SKUKey()}, args...)
	return err
}

// CheckSKUs makes the sorted set of a redis-only sale anew if it has fewer than the listed items, as after an eviction.
func (s *Shard) CheckSKUs(ctx context.Context, listed int64) error {
	if s.Sale.HasLedger() {
		return nil
	}
	size, err := s.pool.scripts.command.Read(ctx, s.SKUKey(), "ZCARD")
	if err != nil || size.Int() >= listed {
		return err
	}
	return s.EachScanned(ctx, codec.ItemPattern, func(pairs []string) error {
		var skus []string
		for pair := range slices.Chunk(pairs, 2) {
			skus = append(skus, strings.TrimPrefix(pair[0], codec.PrefixItem))
		}
		return problem.Aside(s.IndexSKUs(ctx, skus))
	})
}
