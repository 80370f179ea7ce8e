// Package shards makes the shards of a sale act as one: it adds up their stock, moves
// units to a shard that runs short, and passes shard 0's rules on to the others.
package shards

import (
	"context"
	"maps"
	"slices"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// surveyChunk is how many items one script call reads.
const surveyChunk = shard.MaxFields / 2

const stockKeepsMoving = "has stock that keeps moving between its shards"

// part is one shard's part of an item.
type part struct {
	codec.Item
	codec.Transfers
}

// distribution is an item's part on each shard, by the shard's index.
type distribution []part

func (s distribution) inTransit(from, to int) int64 { return s[from].Sent[to] - s[to].Got[from] }

// whole returns the item across the sale. Stock in transit is available.
func (s distribution) whole() codec.Item {
	item := s[0].Item
	item.Available, item.Held, item.Sold = 0, 0, 0
	for from, p := range s {
		item.Available += p.Available
		item.Held += p.Held
		item.Sold += p.Sold
		for to := range p.Sent {
			item.Available += s.inTransit(from, to)
		}
	}
	return item
}

// torn reports whether a shard was read after a transfer and its donor before.
func (s distribution) torn() bool {
	for to, p := range s {
		for from := range p.Got {
			if s.inTransit(from, to) < 0 {
				return true
			}
		}
	}
	return false
}

// sameStock reports whether no shard's available units differ between two surveys.
func (s distribution) sameStock(other distribution) bool {
	return slices.EqualFunc(s, other, func(a, b part) bool {
		return a.Available == b.Available && maps.Equal(a.Sent, b.Sent) && maps.Equal(a.Got, b.Got)
	})
}

// Items returns some items across the whole sale. One that was never listed is not Known.
func Items(ctx context.Context, sale *shard.Sale, wait shard.Wait, skus []string) ([]codec.Item, error) {
	items := make([]codec.Item, 0, len(skus))
	for some := range slices.Chunk(skus, surveyChunk) {
		distributions, _, err := survey(ctx, sale, wait, some)
		if err != nil {
			return nil, err
		}
		for _, s := range distributions {
			items = append(items, s.whole())
		}
	}
	return items, nil
}

// Item is Items for one.
func Item(ctx context.Context, sale *shard.Sale, sku string) (codec.Item, error) {
	if len(sale.Shards) > 1 {
		items, err := Items(ctx, sale, shard.ForDisplay, []string{sku})
		if err != nil {
			return codec.Item{}, err
		}
		return items[0], nil
	}
	ans, err := sale.First().ReadSwept(ctx, shard.ForDisplay, codec.PrefixItem+sku)
	if err != nil {
		return codec.Item{}, err
	}
	values := ans.Values()
	item, err := codec.DecodeItem(sku, values.Text())
	return item, problem.Damaged(err)
}

// SoldElsewhere returns the units of each item that shards other than 0 have sold.
func SoldElsewhere(ctx context.Context, sale *shard.Sale, skus []string) ([]int64, error) {
	sold := make([]int64, len(skus))
	if len(sale.Shards) == 1 {
		return sold, nil
	}
	distributions, _, err := survey(ctx, sale, shard.Durable, skus)
	for i, s := range distributions {
		sold[i] = s.whole().Sold - s[0].Sold
	}
	return sold, err
}

// survey reads items on every shard, again until no transfer is seen by half. It also reports whether overdue holds still keep stock.
func survey(ctx context.Context, sale *shard.Sale, wait shard.Wait, skus []string) (distributions []distribution, overdue bool, err error) {
	for some := range slices.Chunk(skus, surveyChunk) {
		for retries := (shard.Retries{}); ; {
			found, stillOverdue, err := surveyOnce(ctx, sale, wait, some)
			if err != nil {
				return nil, false, err
			}
			if !slices.ContainsFunc(found, distribution.torn) {
				distributions, overdue = append(distributions, found...), overdue || stillOverdue
				break
			}
			if err := retries.Wait(ctx, sale.First(), stockKeepsMoving); err != nil {
				return nil, false, err
			}
		}
	}
	return distributions, overdue, nil
}

func surveyOnce(ctx context.Context, sale *shard.Sale, wait shard.Wait, skus []string) ([]distribution, bool, error) {
	count := len(sale.Shards)
	fields := codec.Prefixed(codec.PrefixItem, skus)
	if count > 1 {
		fields = append(fields, codec.Prefixed(codec.PrefixTransfers, skus)...)
	}
	distributions, overdue := slices.Collect(slices.Chunk(make(distribution, len(skus)*count), count)), make([]bool, count)
	err := sale.EachShard(func(s *shard.Shard) error {
		ans, err := s.ReadSwept(ctx, wait, fields...)
		if err != nil {
			return err
		}
		overdue[s.Index] = ans.Overdue()
		values := ans.Values()
		for i := 0; i < len(skus) && err == nil; i++ {
			distributions[i][s.Index].Item, err = codec.DecodeItem(skus[i], values.Text())
		}
		for i := 0; i < len(skus) && count > 1 && err == nil; i++ {
			distributions[i][s.Index].Transfers, err = codec.DecodeTransfers(values.Text())
		}
		return problem.Damaged(err)
	})
	return distributions, slices.Contains(overdue, true), err
}
