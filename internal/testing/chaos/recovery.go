package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

// recovery is how long a sale that had to be rebuilt was down after a new primary's election.
type recovery struct {
	Topology string  `json:"topology"`
	Orders   int64   `json:"orders"`
	Seconds  float64 `json:"seconds"`
}

type recoveries struct {
	Recoveries []recovery `json:"recoveries"`
}

func (all recoveries) String() string {
	var text strings.Builder
	for _, r := range all.Recoveries {
		fmt.Fprintf(&text, "%-8s  %d orders rebuilt, and orders flowing %.2f s after the election\n", r.Topology, r.Orders, r.Seconds)
	}
	return text.String()
}

func timeRecoveries(tb redistest.TB, o options, orders int) (all recoveries) {
	db := startDatabase(tb, o.database)
	for _, topology := range o.topologies {
		scope := testproc.NewScope(tb)
		all.Recoveries = append(all.Recoveries, timeRecovery(scope, startDeployment(scope, topology), db.newDSN(scope), int64(orders)))
		scope.Close()
	}
	return all
}

func timeRecovery(tb redistest.TB, d *deployment, dsn string, orders int64) recovery {
	const callers = 500
	spec := sale.Spec{Name: "drop", Items: []sale.ItemSpec{{SKU: "phone", Stock: 1_000_000_000}}, PerBuyer: 1}
	op := newOperator(tb, d.access(direct), dsn, load.Options{Passive: true})
	op.apply(spec)
	var buyers atomic.Int64
	order := func(ctx context.Context) (sale.Order, error) {
		return op.Sales.Order(ctx, spec.Name, sale.Request{Buyer: fmt.Sprint("u", buyers.Add(1)), ID: "cart", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}})
	}
	// crowd returns when its first order was accepted.
	crowd := func(more func() bool) time.Time {
		var all sync.WaitGroup
		first := sync.OnceValue(time.Now)
		for range callers {
			all.Go(func() {
				for again := true; again; again = more() {
					_, err := persist(order)
					must(tb, err)
					first()
				}
			})
		}
		all.Wait()
		return first()
	}
	epoch := func() (epoch int64) {
		must(tb, op.db.QueryRow("SELECT epoch FROM stockade_cursors").Scan(&epoch))
		return epoch
	}

	primary := d.primaryFor("stockade:sale:{" + spec.Name + "}")
	replica := d.replicaOf(primary)
	crowd(func() bool { return buyers.Load() < orders-callers })
	primary.Isolate()
	crowd(func() bool { return false }) // The replica misses these.
	result, before := recovery{Topology: d.topology, Orders: buyers.Load()}, epoch()

	d.electing.SetFailureTimeout(quickDetection)
	primary.Kill()
	flowing := make(chan time.Time)
	go func() { flowing <- crowd(func() bool { return false }) }()
	// The election is dated from the last look that did not see it.
	killed, elected := time.Now(), time.Now()
	for look := killed; !replica.IsPrimary(); look = time.Now() {
		if elected = look; time.Since(killed) > testproc.Patience {
			tb.Fatalf("chaos: no replica was promoted")
		}
		time.Sleep(5 * time.Millisecond)
	}
	result.Seconds = (<-flowing).Sub(elected).Round(time.Millisecond).Seconds()
	if epoch() == before {
		tb.Fatalf("chaos: the sale was not rebuilt")
	}
	return result
}
