package catalog

import (
	"context"
	"crypto/sha1"
	"strconv"
	"sync/atomic"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// Count is the units on hand of an item.
type Count struct {
	SKU    string
	OnHand int64
}

// SetCounts makes some counts under one id, and reports whether all of them had been made before.
func SetCounts(ctx context.Context, sale *shard.Sale, id string, counts []Count) (replayed bool, err error) {
	sale.Participate()
	skus, all := make([]string, len(counts)), sha1.New()
	for i, count := range counts {
		skus[i] = count.SKU
		all.Write([]byte(codec.Quantity(count.SKU+"\t", count.OnHand)))
	}
	if err := needKnown(ctx, sale, skus); err != nil {
		return false, err
	}
	// Each part's receipt has the digest of the whole, so another request under the id is refused by every part.
	digest := string(all.Sum(nil))
	var fresh atomic.Bool
	countPart := func(number int, part []Count) error {
		elsewhere, err := shards.SoldElsewhere(ctx, sale, skus[number*stepsPerCall:][:len(part)])
		if err != nil {
			return err
		}
		p := codec.Pack{}.Array(5).Text("count").Text(id).Text("\t" + strconv.Itoa(number)).Text(digest).Array(3 * len(part))
		for i, count := range part {
			p = p.Text(count.SKU).Int(count.OnHand).Int(elsewhere[i])
		}
		ans, err := sale.First().Manage(ctx, shard.Durable, p)
		if err == nil && ans.Status == shard.Refused {
			return Refusal(ans.Refusal())
		}
		fresh.CompareAndSwap(false, ans.Status == shard.Done)
		return err
	}
	first := min(len(counts), stepsPerCall)
	if err := countPart(0, counts[:first]); err != nil {
		return false, err
	}
	_, err = inParts(counts[first:], func(number int, part []Count) error { return countPart(number+1, part) })
	return !fresh.Load(), finish(ctx, sale, true, err)
}
