package shards

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// route is a transfer's donor and recipient.
type route struct{ from, to int }

// target is the total of an item that a route should ever have carried.
type target struct {
	sku   string
	total int64
}

type transfers map[route][]target

// plan adds what it takes for a shard to have so many units of an item available.
func (t transfers) plan(sku string, s distribution, to int, wanted int64) {
	totals := map[route]int64{}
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
			totals[route{from, to}] = s[from].Sent[to] + units
			short -= units
		}
	}
	// Finish what is in transit: to here, or if that is not enough, to anywhere.
	for from := range s {
		for other, sent := range s[from].Sent {
			if r := (route{from, other}); totals[r] == 0 && s.inTransit(from, other) > 0 && (other == to || short > 0) {
				totals[r] = sent
			}
		}
	}
	for r, total := range totals {
		t[r] = append(t[r], target{sku, total})
	}
}

// execute credits a recipient only after the ledger has the donor's debit, so no loss of Redis can duplicate a unit.
func (t transfers) execute(ctx context.Context, sale *shard.Sale) error {
	const itemsAtOnce = 100
	operation := func(name string, other int, targets []target) codec.Pack {
		p := codec.Pack{}.Array(3).Text(name).Int(int64(other)).Array(2 * len(targets))
		for _, target := range targets {
			p = p.Text(target.sku).Int(target.total)
		}
		return p
	}
	routes := slices.Collect(maps.Keys(t))
	return shard.Together(len(routes), func(i int) error {
		r := routes[i]
		for targets := range slices.Chunk(t[r], itemsAtOnce) {
			ans, err := sale.Shards[r.from].Manage(ctx, shard.UntilCommitted, operation("send", r.to, targets))
			if err != nil {
				return err
			}
			sent := ans.Values()
			for i := range min(sent.Array(), len(targets)) {
				targets[i].total = sent.Int()
			}
			if _, err := sale.Shards[r.to].Manage(ctx, shard.NoWait, operation("receive", r.from, targets)); err != nil {
				return err
			}
		}
		return nil
	})
}
