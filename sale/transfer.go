package sale

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/stockade-go/stockade/internal/engine"
)

const stockKeepsMoving = "has stock that keeps moving between its shards"

// gatherer pulls stock to a shard that runs short. All who wait share one round of it.
type gatherer struct {
	mu      sync.Mutex
	next    *gathering
	running bool
}

type gathering struct {
	needs map[string]need
	done  chan struct{}

	available map[string]int64 // across the sale; nil if the survey failed
	err       error
}

type need struct {
	least, most, total int64
}

// gather tries to bring the units of lines to this shard, after which the caller
// tries again. It returns ErrSoldOut if the whole sale lacks them.
func (sh *shard) gather(ctx context.Context, lines []Line) error {
	g := &sh.gatherer
	g.mu.Lock()
	if g.next == nil {
		g.next = &gathering{needs: map[string]need{}, done: make(chan struct{})}
	}
	round := g.next
	for _, line := range lines {
		n := round.needs[line.SKU]
		round.needs[line.SKU] = need{
			least: min(cmp.Or(n.least, line.Quantity), line.Quantity), most: max(n.most, line.Quantity), total: n.total + line.Quantity,
		}
	}
	g.running = g.running || sh.sales.background(sh.gatherRounds)
	running := g.running
	g.mu.Unlock()
	if !running {
		return engine.ErrClosed
	}

	select {
	case <-round.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	for _, line := range lines {
		if available, known := round.available[line.SKU]; known && available < line.Quantity {
			return &RefusalError{Reason: ErrSoldOut, Name: line.SKU, Remaining: available}
		}
	}
	if errors.Is(round.err, engine.ErrOutcomeUnknown) {
		// Whatever became of the transfer, the caller's request has not happened.
		return engine.Unavailable(errors.New("moving stock between shards: " + round.err.Error()))
	}
	return round.err
}

func (sh *shard) gatherRounds() {
	g := &sh.gatherer
	for {
		g.mu.Lock()
		round := g.next
		g.next, g.running = nil, round != nil
		g.mu.Unlock()
		if round == nil {
			return
		}
		round.err = sh.gatherOnce(sh.sales.life, round)
		close(round.done)
	}
}

// route is a transfer's donor and recipient.
type route struct{ from, to int }

func (sh *shard) gatherOnce(ctx context.Context, round *gathering) error {
	skus := slices.Collect(maps.Keys(round.needs))
	spreads, err := sh.view.surveySwept(ctx, skus, round.needs)
	if err != nil {
		return err
	}
	round.available = map[string]int64{}
	transfers := map[route][]Line{}
	for i, s := range spreads {
		whole, n := s.whole(), round.needs[skus[i]]
		round.available[skus[i]] = whole.Available
		if whole.Available >= n.least {
			for r, target := range s.planTransfers(sh.index, n.total) {
				transfers[r] = append(transfers[r], Line{SKU: skus[i], Quantity: target})
			}
		}
	}
	routes := slices.Collect(maps.Keys(transfers))
	return together(len(routes), func(i int) error { return sh.view.transfer(ctx, routes[i], transfers[routes[i]]) })
}

// surveySwept surveys items once each has enough, or the holds that were overdue at the start are swept.
func (v *view) surveySwept(ctx context.Context, skus []string, needs map[string]need) ([]spread, error) {
	const stepsBetweenSurveys = 16
	swept := make([]bool, len(v.shards))
	for {
		spreads, overdue, err := v.survey(ctx, skus)
		holdsMayHelp := overdue && slices.Contains(swept, false) && slices.ContainsFunc(spreads, func(s spread) bool {
			whole := s.whole()
			return whole.Held > 0 && whole.Available < needs[whole.SKU].most
		})
		if err != nil || !holdsMayHelp {
			return spreads, err
		}
		err = v.eachShard(func(sh *shard) error {
			for step := 0; step < stepsBetweenSurveys && !swept[sh.index]; step++ {
				ans, err := sh.manage(ctx, atOnce, "sweep")
				if err != nil {
					return err
				}
				swept[sh.index] = !ans.overdue
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
}

// planTransfers returns the total that each route should have carried for a shard to have wanted units.
func (s spread) planTransfers(to int, wanted int64) map[route]int64 {
	targets := map[route]int64{}
	short := wanted - s[to].Available
	donors := make([]int, 0, len(s))
	for from := range s {
		short -= s.inTransit(from, to)
		if from != to {
			donors = append(donors, from)
		}
	}
	slices.SortFunc(donors, func(a, b int) int { return cmp.Compare(s[b].Available, s[a].Available) })
	for _, from := range donors {
		// Taking half keeps the number of transfers logarithmic in the stock.
		if units := min(s[from].Available, max(short, s[from].Available/2)); short > 0 && units > 0 {
			targets[route{from, to}] = s[from].sent[to] + units
			short -= units
		}
	}
	// Finish what is in transit: to here, or if that is not enough, to anywhere.
	for from := range s {
		for other, sent := range s[from].sent {
			if r := (route{from, other}); targets[r] == 0 && s.inTransit(from, other) > 0 && (other == to || short > 0) {
				targets[r] = sent
			}
		}
	}
	return targets
}

// transfer credits only what the ledger has seen debited, so no loss of Redis can make a unit twice.
func (v *view) transfer(ctx context.Context, r route, targets []Line) error {
	for chunk := range slices.Chunk(targets, maxLines) {
		send, receive := []string{"send", decimal(r.to)}, []string{"receive", decimal(r.from)}
		for _, target := range chunk {
			send = append(send, target.SKU, decimal(target.Quantity))
		}
		sent, err := v.shards[r.from].manage(ctx, onceCommitted, send...)
		if err != nil {
			return err
		}
		for i, target := range chunk {
			receive = append(receive, target.SKU, decimal(integer(sent.values[i])))
		}
		if _, err := v.shards[r.to].manage(ctx, atOnce, receive...); err != nil {
			return err
		}
	}
	return nil
}
