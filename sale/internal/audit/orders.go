package audit

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// compareOrders looks for each of the ledger's orders in Redis. If Redis then has as
// many of the older ones as were found there, it has no others, which saves a second comparison.
func (c *comparison) compareOrders(ctx context.Context) error {
	start, err := c.shard.Read(ctx, shard.NoWait)
	if err != nil {
		return err
	}
	surplus := 0
	countOlder := func(order journal.Order, sign int) {
		if order.CreatedMS <= start.NowMS {
			surplus += sign
		}
	}
	err = eachStoredPage(ctx, c.shard, func(orders []journal.Order) error {
		for _, order := range orders {
			countOlder(order, 1)
		}
		return nil
	})
	if err == nil {
		err = c.shard.CatchUp(ctx)
	}
	if err != nil {
		return err
	}

	err = c.shard.EachOrderPage(ctx, journal.OrderQuery{}, func(recorded []journal.Order) error {
		c.count(len(recorded))
		stored, _, err := c.shard.FindOrders(ctx, shard.NoWait, keysOf(recorded))
		if err != nil {
			return err
		}
		for _, order := range stored {
			countOlder(order, -1)
		}
		return c.comparePage(ctx, recorded, stored)
	})
	if err != nil || surplus == 0 {
		return err
	}
	return c.findUnrecorded(ctx)
}

func keysOf(orders []journal.Order) []journal.OrderKey {
	keys := make([]journal.OrderKey, len(orders))
	for i := range orders {
		keys[i] = orders[i].OrderKey
	}
	return keys
}

// comparePage lets a settled order be absent from Redis if its digest is there.
func (c *comparison) comparePage(ctx context.Context, recorded []journal.Order, stored map[journal.OrderKey]journal.Order) error {
	var absent []string
	byField := map[string]*journal.Order{}
	for i := range recorded {
		order := &recorded[i]
		field := codec.OrderField(order.Buyer, order.ID)
		if inRedis, present := stored[order.OrderKey]; !present && order.State != codec.Held {
			absent, byField[field] = append(absent, field), order
		} else if !sameOrder(&inRedis, order) {
			c.suspects[field] = describeDifference(order.OrderKey, inRedis, *order)
		}
	}
	absent, err := c.shard.NotArchived(ctx, absent)
	if err != nil {
		return err
	}
	for _, field := range absent {
		c.suspects[field] = describeDifference(byField[field].OrderKey, journal.Order{}, *byField[field])
	}
	return c.judge(ctx)
}

func sameOrder(a, b *journal.Order) bool {
	sameTerms := slices.Equal(a.Lines, b.Lines) && slices.Equal(a.Amounts, b.Amounts) && slices.Equal(a.Uses, b.Uses)
	sameTimes := a.CreatedMS == b.CreatedMS && a.ExpiresMS == b.ExpiresMS
	sameDetails := a.Meta == b.Meta && a.PaymentID == b.PaymentID && a.Private == b.Private
	return a.State == b.State && a.Revision == b.Revision && sameTerms && sameTimes && sameDetails
}

// findUnrecorded looks for each of Redis's orders in the ledger.
func (c *comparison) findUnrecorded(ctx context.Context) error {
	return eachStoredPage(ctx, c.shard, func(stored []journal.Order) error {
		for some := range slices.Chunk(stored, shard.MaxListed) {
			recorded, err := c.shard.Sale.Pool.Store.FindOrders(ctx, c.shard.InLedger(), keysOf(some))
			if err != nil {
				return problem.Ledger(err)
			}
			known := make(map[journal.OrderKey]bool, len(recorded))
			for _, order := range recorded {
				known[order.OrderKey] = true
			}
			for _, order := range some {
				if !known[order.OrderKey] {
					c.suspects[codec.OrderField(order.Buyer, order.ID)] = describeDifference(order.OrderKey, order, journal.Order{})
				}
			}
		}
		return c.judge(ctx)
	})
}

func describeDifference(key journal.OrderKey, inRedis, inLedger journal.Order) string {
	return fmt.Sprintf("order %q of buyer %q: Redis has %s; the ledger has %s", key.ID, key.Buyer, summary(inRedis), summary(inLedger))
}

// summary describes all that is stored of an order.
func summary(o journal.Order) string {
	if o.State == "" {
		return "nothing"
	}
	text := fmt.Sprintf("%s %+v, revision %d, created %d", o.State, o.Lines, o.Revision, o.CreatedMS)
	for _, detail := range []struct {
		name  string
		value any
	}{{"expires", o.ExpiresMS}, {"amounts", o.Amounts}, {"uses", o.Uses}, {"payment", o.PaymentID}, {"meta", o.Meta}} {
		if !reflect.ValueOf(detail.value).IsZero() {
			text += fmt.Sprintf(", %s %+v", detail.name, detail.value)
		}
	}
	return text
}
