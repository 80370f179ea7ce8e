package shards

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// WithStock follows up a shard's answer. While that is a lack of stock which other
// shards have, it brings some and asks again. So a sold_out from here is the whole sale's.
func WithStock(ctx context.Context, s *shard.Shard, ans shard.Answer, again func() (shard.Answer, error)) (shard.Answer, error) {
	for retries := (shard.Retries{}); len(s.Sale.Shards) > 1 && ans.SoldOut(); {
		if err := retries.Wait(ctx, s, stockKeepsMoving); err != nil {
			return ans, err
		}
		short, err := gather(ctx, s, codec.DecodeSoldOut(ans.Refusal()))
		if err == nil {
			// Even if the sale lacks them: the units may have gone to a repeat of this very request, which makes it a replay.
			ans, err = again()
		}
		if err != nil {
			return ans, err
		} else if len(short) > 0 && ans.SoldOut() {
			return ans.Refuse(codec.EncodeSoldOut(short)), nil
		}
	}
	return ans, nil
}

// gatherer pulls stock to one shard. All who wait share one round of it.
type gatherer struct {
	mu      sync.Mutex
	next    *round
	running bool
}

type round struct {
	needs map[string]need
	done  chan struct{}

	available map[string]int64 // across the sale; nil if the survey failed
	err       error
}

// need sums up what the callers of a round want of an item.
type need struct {
	least, most int64 // the smallest and the largest request
	total       int64
}

// gather tries to bring what is needed to a shard. It returns the items that the whole sale lacks.
func gather(ctx context.Context, s *shard.Shard, wanted []codec.Shortage) (short []codec.Shortage, err error) {
	s.Gatherer.CompareAndSwap(nil, &gatherer{})
	g := s.Gatherer.Load().(*gatherer)
	g.mu.Lock()
	if g.next == nil {
		g.next = &round{needs: map[string]need{}, done: make(chan struct{})}
	}
	r := g.next
	for _, w := range wanted {
		n := r.needs[w.SKU]
		r.needs[w.SKU] = need{least: min(cmp.Or(n.least, w.Needed), w.Needed), most: max(n.most, w.Needed), total: n.total + w.Needed}
	}
	g.running = g.running || s.Sale.Pool.Go(func() { g.run(s) })
	running := g.running
	g.mu.Unlock()
	if !running {
		return nil, engine.ErrClosed
	}

	select {
	case <-r.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for _, w := range wanted {
		if available, known := r.available[w.SKU]; known && available < w.Needed {
			w.Left = max(available, 0) + w.Kept
			short = append(short, w)
		}
	}
	return short, problem.Aside(r.err) // Whatever became of a transfer, the caller's request has not happened.
}

func (g *gatherer) run(s *shard.Shard) {
	for {
		g.mu.Lock()
		r := g.next
		g.next, g.running = nil, r != nil
		g.mu.Unlock()
		if r == nil {
			return
		}
		r.err = r.gather(s.Sale.Pool.Life, s)
		close(r.done)
	}
}

func (r *round) gather(ctx context.Context, s *shard.Shard) error {
	skus := slices.Sorted(maps.Keys(r.needs))
	distributions, err := r.stableSurvey(ctx, s.Sale, skus)
	if err != nil {
		return err
	}
	r.available = map[string]int64{}
	moves, recovered := transfers{}, []string(nil)
	for i, item := range distributions {
		sku, whole := skus[i], item.whole()
		r.available[sku] = whole.Available
		switch n := r.needs[sku]; {
		case whole.Available < n.least:
		case item[0].Available < 0 && s.Index != 0:
			moves.plan(sku, item, 0, 0) // A count has left shard 0 short, which is made up first.
		case item[s.Index].Short && item[0].Available >= 0:
			recovered = append(recovered, sku)
		default:
			moves.plan(sku, item, s.Index, n.total)
		}
	}
	if err := moves.execute(ctx, s.Sale); err != nil || len(recovered) == 0 {
		return err
	}
	return endShortage(ctx, s.Sale, recovered)
}

// stableSurvey surveys the items until it can say that the sale lacks any that seem short. Shards are
// read one after another, so units that came back meanwhile could be missed; two alike surveys show that none did.
func (r *round) stableSurvey(ctx context.Context, sale *shard.Sale, skus []string) ([]distribution, error) {
	const stepsBetweenSurveys = 16
	var last []distribution
	swept := make([]bool, len(sale.Shards))
	for retries := (shard.Retries{}); ; {
		distributions, overdue, err := survey(ctx, sale, shard.ForDisplay, skus)
		if err != nil {
			return nil, err
		}
		holdsMayHelp, changing := false, false
		for i, item := range distributions {
			if whole := item.whole(); whole.Available < r.needs[skus[i]].most {
				holdsMayHelp, changing = holdsMayHelp || whole.Held > 0, changing || last == nil || !item.sameStock(last[i])
			}
		}
		last = distributions

		switch {
		case holdsMayHelp && overdue && slices.Contains(swept, false):
			// A shard that has once been swept clean is not asked again, or holds that keep expiring would never let this end.
			err = sale.EachShard(func(s *shard.Shard) error {
				if swept[s.Index] {
					return nil
				}
				left, err := s.Sweep(ctx, stepsBetweenSurveys)
				swept[s.Index] = !left
				return err
			})
		case changing:
			err = retries.Wait(ctx, sale.First(), stockKeepsMoving)
		default:
			return distributions, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// endShortage puts items back on sale in every shard, once shard 0 has made up what a stock count found missing.
func endShortage(ctx context.Context, sale *shard.Sale, skus []string) error {
	var steps []Step
	for _, sku := range skus {
		steps = append(steps, Step{Kind: "short", Name: codec.PrefixItem + sku, Value: codec.Flag(false)})
	}
	if _, err := sale.First().ChangeCatalog(ctx, Change{Steps: steps, Applied: NotAnApply}.Operation("change")); err != nil {
		return err
	}
	return Spread(ctx, sale)
}
