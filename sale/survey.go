package sale

import (
	"context"
	"slices"
	"strings"
)

// surveyChunk is how many items one script call reads.
const surveyChunk = 500

// stockOnShard is one shard's part of an item.
type stockOnShard struct {
	Item
	listed    bool
	sent, got map[int]int64 // by the other shard
}

// spread is an item on each shard, as it could have stood at one moment.
type spread []stockOnShard

func (s spread) inTransit(from, to int) int64 { return s[from].sent[to] - s[to].got[from] }

// whole returns the item across the sale. Stock in transit is available.
func (s spread) whole() Item {
	item := s[0].Item
	item.Available, item.Held, item.Sold = 0, 0, 0
	for from, part := range s {
		item.Available += part.Available
		item.Held += part.Held
		item.Sold += part.Sold
		for to := range part.sent {
			item.Available += s.inTransit(from, to)
		}
	}
	return item
}

// consistent is false if a shard was read after a transfer and its donor before.
func (s spread) consistent() bool {
	for to, part := range s {
		for from := range part.got {
			if s.inTransit(from, to) < 0 {
				return false
			}
		}
	}
	return true
}

func prefixed(prefix string, names []string) []string {
	fields := make([]string, len(names))
	for i, name := range names {
		fields[i] = prefix + name
	}
	return fields
}

// survey reads items on every shard. It also reports whether overdue holds still keep stock.
func (v *view) survey(ctx context.Context, skus []string) (spreads []spread, overdue bool, err error) {
	for chunk := range slices.Chunk(skus, surveyChunk) {
		for patience := (patience{}); ; {
			part, partOverdue, err := v.surveyOnce(ctx, chunk)
			if err != nil {
				return nil, false, err
			}
			if !slices.ContainsFunc(part, func(s spread) bool { return !s.consistent() }) {
				spreads, overdue = append(spreads, part...), overdue || partOverdue
				break
			}
			if err := patience.wait(ctx, v.home(), stockKeepsMoving); err != nil {
				return nil, false, err
			}
		}
	}
	return spreads, overdue, nil
}

func (v *view) surveyOnce(ctx context.Context, skus []string) ([]spread, bool, error) {
	fields := prefixed(prefixItem, skus)
	if len(v.shards) > 1 {
		fields = append(fields, prefixed(prefixTransfers, skus)...)
	}
	spreads := make([]spread, len(skus))
	for i := range spreads {
		spreads[i] = make(spread, len(v.shards))
	}
	overdue := make([]bool, len(v.shards))
	err := v.eachShard(func(sh *shard) error {
		ans, err := sh.readSwept(ctx, asDisplay, fields...)
		if err != nil {
			return err
		}
		overdue[sh.index] = ans.overdue
		for i, sku := range skus {
			part := &spreads[i][sh.index]
			part.Item, part.listed = parseItem(sku, text(ans.values[i]))
			if len(v.shards) > 1 {
				part.sent, part.got = parseTransfers(text(ans.values[len(skus)+i]))
			}
		}
		return nil
	})
	return spreads, slices.Contains(overdue, true), err
}

func parseTransfers(record string) (sent, got map[int]int64) {
	if record == "" {
		return nil, nil
	}
	sent, got = map[int]int64{}, map[int]int64{}
	for entry := range tallyEntries(record) {
		switch other := int(number(entry.name)); entry.kind {
		case kindSent:
			sent[other] = entry.amount
		case kindGot:
			got[other] = entry.amount
		}
	}
	return sent, got
}

// readSwept is read, after expiring overdue holds if that is quick. A read must
// work where a write cannot, so a sweep that fails is left to the next.
func (sh *shard) readSwept(ctx context.Context, trust trust, fields ...string) (answer, error) {
	const quickSteps = 4
	ans, err := sh.read(ctx, trust, fields...)
	if err != nil || !ans.overdue {
		return ans, err
	}
	_ = sh.sweep(ctx, quickSteps)
	return sh.read(ctx, trust, fields...)
}

// sweep expires overdue holds, for at most so many script calls.
func (sh *shard) sweep(ctx context.Context, steps int) error {
	for range steps {
		if ans, err := sh.manage(ctx, atOnce, "sweep"); err != nil || !ans.overdue {
			return err
		}
	}
	return nil
}

// Get returns a sale's rules and counts. In a Committed sale they are at most a
// second older than the ledger.
func (s *Sales) Get(ctx context.Context, name string) (sale Sale, err error) {
	err = s.with(ctx, name, func(v *view) error {
		sale, err = v.get(ctx)
		return err
	})
	return sale, err
}

func (v *view) get(ctx context.Context) (Sale, error) {
	ans, err := v.home().read(ctx, asDisplay, fieldRules, fieldSKUs)
	if err != nil {
		return Sale{}, err
	}
	spreads, _, err := v.survey(ctx, strings.Split(text(ans.values[1]), "\t"))
	if err != nil {
		return Sale{}, err
	}
	sale := parseRules(ans.text()).sale
	sale.Name, sale.Durability, sale.Shards = v.Name, v.durability, v.Shards
	if v.durability == RedisOnly {
		sale.MaxBacklog = 0
	}
	for _, s := range spreads {
		if s[0].listed {
			sale.Items = append(sale.Items, s.whole())
		}
	}
	return sale, nil
}
