package sale

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// reconciler compares one shard with SQL while both keep changing. It reads SQL
// and then Redis. A difference is a mismatch unless an entry in between explains it.
type reconciler struct {
	*auditor
	*shard
	epoch    int64
	since    int64             // an entry that was committed before the rows in hand were read
	suspects map[string]string // descriptions by field; an order's is always BUYER \t ID
}

// compareWithLedger needs a shard that has been drained.
func (a *auditor) compareWithLedger(ctx context.Context, sh *shard) error {
	seen := sh.copier.seen.Load()
	r := &reconciler{auditor: a, shard: sh, epoch: seen.Epoch, since: seen.Seq, suspects: map[string]string{}}
	if err := r.compareOrders(ctx); err != nil {
		return err
	}
	if err := r.compareItems(ctx); err != nil {
		return err
	}
	return sh.eachBalancePage(ctx, func(page []journal.Balance) error { return r.compareBalances(ctx, page) })
}

// catchUp commits all that Redis has shown so far.
func (r *reconciler) catchUp(ctx context.Context) (seq int64, err error) {
	if err := r.copier.drainFully(ctx); err != nil {
		return 0, err
	}
	seen := r.copier.seen.Load()
	if seen.Epoch != r.epoch {
		return 0, engine.Unavailable(errors.New("the sale was rebuilt during the audit; run it again"))
	}
	return seen.Seq, nil
}

// judge reports the suspects that no entry has changed since their rows were read.
func (r *reconciler) judge(ctx context.Context) error {
	if len(r.suspects) == 0 {
		return nil
	}
	last, err := r.catchUp(ctx)
	for err == nil && r.since < last && len(r.suspects) > 0 {
		var entries []journal.Entry
		if entries, err = r.sales.store.Entries(ctx, r.inLedger(), r.since, 128); err != nil {
			return ledgerError(err)
		} else if len(entries) == 0 {
			break
		}
		for _, entry := range entries {
			for field, value := range writes(entry) {
				if isOrderField(field) && !strings.Contains(field, "\t") {
					field += value[strings.LastIndexByte(value, '\t'):]
				}
				delete(r.suspects, field)
			}
			r.since = entry.Seq
		}
	}
	if err != nil {
		return err
	}
	for _, field := range slices.Sorted(maps.Keys(r.suspects)) {
		r.mismatch("%s", r.suspects[field])
	}
	r.since = last
	clear(r.suspects)
	return nil
}

func (r *reconciler) compareOrders(ctx context.Context) error {
	start, err := r.read(ctx, atOnce)
	if err != nil {
		return err
	}
	// Orders are never removed. If Redis has each of the ledger's, equal counts of
	// the older ones show that it has no others, which saves a second comparison.
	surplus, anyMissing := 0, false
	countOlder := func(orders []Order, sign int) {
		for i := range orders {
			if milliseconds(orders[i].CreatedAt) <= start.nowMS {
				surplus += sign
			}
		}
	}
	err = r.eachStored(ctx, func(orders []Order) error {
		countOlder(orders, 1)
		return nil
	})
	if err != nil {
		return err
	}
	if r.since, err = r.catchUp(ctx); err != nil {
		return err
	}

	err = r.eachOrderPage(ctx, func(recorded []Order) error {
		countOlder(recorded, -1)
		r.count(len(recorded))
		stored, _, err := r.findOrders(ctx, atOnce, keysOf(recorded))
		if err != nil {
			return err
		}
		anyMissing = anyMissing || len(stored) < len(recorded)
		for i := range recorded {
			if inRedis := stored[recorded[i].key()]; formatOrder(&inRedis) != formatOrder(&recorded[i]) {
				r.suspects[recorded[i].Buyer+"\t"+recorded[i].ID] = describeDifference(recorded[i].key(), inRedis, recorded[i])
			}
		}
		return r.judge(ctx)
	})
	if err != nil || surplus == 0 && !anyMissing {
		return err
	}
	return r.eachStored(ctx, func(stored []Order) error { return r.findUnrecorded(ctx, stored) })
}

func keysOf(orders []Order) []journal.OrderKey {
	keys := make([]journal.OrderKey, len(orders))
	for i := range orders {
		keys[i] = orders[i].key()
	}
	return keys
}

func (r *reconciler) findUnrecorded(ctx context.Context, stored []Order) error {
	if _, err := r.catchUp(ctx); err != nil {
		return err
	}
	for chunk := range slices.Chunk(stored, 1000) {
		recorded, err := r.sales.store.FindOrders(ctx, r.inLedger(), keysOf(chunk))
		if err != nil {
			return ledgerError(err)
		}
		known := make(map[journal.OrderKey]bool, len(recorded))
		for _, key := range keysOf(recorded) {
			known[key] = true
		}
		for _, order := range chunk {
			if !known[order.key()] {
				r.mismatch("%s", describeDifference(order.key(), order, Order{}))
			}
		}
	}
	return nil
}

func describeDifference(key journal.OrderKey, inRedis, inLedger Order) string {
	return fmt.Sprintf("order %q of buyer %q: Redis has %s; the ledger has %s", key.ID, key.Buyer, inRedis.summary(), inLedger.summary())
}

// summary describes all that is stored of an order.
func (o *Order) summary() string {
	if o.State == "" {
		return "nothing"
	}
	text := fmt.Sprintf("%s %v, revision %d, created %d", o.State, o.Lines, o.Revision, milliseconds(o.CreatedAt))
	if !o.ExpiresAt.IsZero() {
		text += fmt.Sprintf(", expires %d", milliseconds(o.ExpiresAt))
	}
	if len(o.Debits)+len(o.Credits) > 0 {
		text += fmt.Sprintf(", debits %v, credits %v", o.Debits, o.Credits)
	}
	if o.Refunded != nil {
		text += fmt.Sprintf(", refunded %+v", *o.Refunded)
	}
	return text
}

func (r *reconciler) compareItems(ctx context.Context) error {
	counts, err := r.sales.store.Recount(ctx, r.inLedger())
	if err != nil {
		return ledgerError(err)
	}
	for chunk := range slices.Chunk(counts, surveyChunk) {
		fields := make([]string, len(chunk))
		for i, count := range chunk {
			r.compareCounts("the ledger", count)
			fields[i] = prefixItem + count.SKU
		}
		ans, err := r.read(ctx, atOnce, fields...)
		if err != nil {
			return err
		}
		for i, count := range chunk {
			if inRedis := parseCounts(count.SKU, text(ans.values[i])); inRedis != count.Item {
				r.suspects[fields[i]] = fmt.Sprintf("item %q: Redis has %+v; the ledger has %+v", count.SKU, inRedis, count.Item)
			}
		}
	}
	return r.judge(ctx)
}

func (r *reconciler) compareBalances(ctx context.Context, page []journal.Balance) error {
	for chunk := range slices.Chunk(page, surveyChunk) {
		fields := make([]string, len(chunk))
		for i, balance := range chunk {
			fields[i] = prefixBalances + balance.Buyer
		}
		ans, err := r.read(ctx, atOnce, fields...)
		if err != nil {
			return err
		}
		for i, balance := range chunk {
			var inRedis int64
			for entry := range tallyEntries(text(ans.values[i])) {
				if entry.name == balance.Name {
					inRedis = entry.amount
				}
			}
			if inRedis != balance.Amount {
				r.suspects[fields[i]] = fmt.Sprintf("balance %q of buyer %q: Redis has %d; the ledger has %d", balance.Name, balance.Buyer, inRedis, balance.Amount)
			}
		}
	}
	return r.judge(ctx)
}
