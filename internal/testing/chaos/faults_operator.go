package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

// operatorFaults are what people do to a deployment while it runs.
func (r *round) operatorFaults() []fault {
	first := r.number == 0
	faults := []fault{
		{name: "a stray server with another Redis", strike: r.startStray, essential: first},
		{name: "reading commands on the wrong Redis", strike: r.readElsewhere, essential: first},
		{name: "a sale deleted and created again", strike: r.recreatePopUp, essential: first},
	}
	if r.backup != "" {
		faults = append(faults, fault{name: "database switchover", strike: r.switchOver, essential: r.number == 2, once: true})
	}
	return faults
}

// copyFaults bring in an old copy of the database. Only Redis can tell it from the real one, so they take turns with Redis's faults.
func (r *round) copyFaults() []fault {
	if r.backup == "" {
		return nil
	}
	return []fault{
		{name: "staging on the same Redis", strike: r.startStaging, essential: r.number == 2, once: true},
		{name: "database restored, then brought back", strike: r.restoreDatabase, essential: r.number == 1, once: true},
	}
}

func (r *round) violation(kind history.Kind, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.verdict.Addf(kind, format, args...)
}

// expectRefusals has a process that is in the wrong place order from every sale.
func (r *round) expectRefusals(who string, intruder *operator) {
	// A stranger watches for three seconds before it would take over.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var all sync.WaitGroup
	for _, spec := range load.Sales {
		all.Go(func() {
			_, err := intruder.Sales.Order(ctx, spec.Name, load.PlainOrder("intruder"))
			if !errors.Is(err, stockade.ErrUnavailable) && !errors.Is(err, context.DeadlineExceeded) {
				r.violation(history.Takeover, "%s ordered from %s, and got the error %v", who, spec.Name, err)
			}
		})
	}
	all.Wait()
}

// onScratchRedis runs a program whose Redis is not the deployment's, and checks that it loads no sale there.
func (r *round) onScratchRedis(who string, options load.Options, run func(*operator)) bool {
	scope := testproc.NewScope(r.tb)
	addr := r.scratch.Options().Addr
	run(newOperator(scope, load.Redis{Addrs: []string{addr}, Routes: map[string]string{addr: addr}}, r.dsn, options))
	scope.Close()
	keys, err := r.scratch.Keys(context.Background(), "stockade:sale:*").Result()
	must(r.tb, errors.Join(err, r.scratch.FlushAll(context.Background()).Err()))
	if len(keys) > 0 {
		r.violation(history.Takeover, "%s wrote %v to its Redis", who, keys)
	}
	return true
}

func (r *round) startStray(*rand.Rand) bool {
	const who = "a stray server"
	return r.onScratchRedis(who, load.Options{}, func(stray *operator) { r.expectRefusals(who, stray) })
}

func (r *round) readElsewhere(random *rand.Rand) bool {
	return r.onScratchRedis("a reading command", load.Options{Passive: true}, func(reader *operator) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		// Whether they answer does not matter.
		name := pick(random, load.Sales).Name
		_, _ = reader.Sales.Get(ctx, name)
		_, _ = reader.Sales.Health(ctx, name)
		_, _ = reader.Sales.Lookup(ctx, name, "nobody", "nothing")
		_, _ = reader.Sales.Orders(ctx, name, sale.Page{})
		_, _ = reader.Sales.Audit(ctx, name, sale.AuditOptions{})
	})
}

func (r *round) recreatePopUp(random *rand.Rand) bool {
	r.deleting.Lock()
	defer r.deleting.Unlock()
	must(r.tb, persistIn(func(ctx context.Context) error {
		if err := r.operator.Sales.Delete(ctx, load.PopUp.Name, sale.DeleteOptions{}); !errors.Is(err, sale.ErrUnknownSale) {
			return err
		}
		return nil // An earlier attempt did it.
	}))
	if random.IntN(2) == 0 {
		linger(random)
	}
	r.createPopUp()
	return true
}

func (r *round) createPopUp() {
	r.operator.apply(load.PopUp)
	r.popUps = append(r.popUps, r.operator.feedStart(load.PopUp.Name))
}

// switchOver leaves one worker's connections on the former primary, while its new ones reach the new.
func (r *round) switchOver(random *rand.Rand) bool {
	r.administering.Lock()
	scope := testproc.NewScope(r.tb)
	defer scope.Close()
	r.dbLink.Retarget(r.db.server.Switchover(scope).Addr)
	r.administering.Unlock()
	linger(random)
	r.dbLink.Redirect(r.db.server.Addr)
	pause(random, time.Second, 2*time.Second)
	return true
}

// withCopy runs a fault with a copy of the database as it was before the first order, once Redis has every sale.
func (r *round) withCopy(strike func(dsn string)) bool {
	r.deleting.Lock()
	defer r.deleting.Unlock()
	r.administering.Lock()
	defer r.administering.Unlock()
	err := r.operator.awaitHealth(append([]sale.Spec{load.PopUp}, load.Sales...), func(health sale.Health) bool { return !health.Rebuilding })
	if err == nil {
		err = r.awaitMarker()
	}
	if err != nil {
		r.violation(history.NoRecovery, "%v", err)
		return false
	}
	dsn := r.db.server.Clone(r.backup)
	strike(dsn)
	r.db.server.Drop(dsn)
	return true
}

// awaitMarker waits until Redis names its database again. That key can be lost apart from the sales'.
func (r *round) awaitMarker() error {
	const key = "stockade:sales:{ledgers}"
	return persistIn(func(ctx context.Context) error {
		if r.redis.clients[r.redis.primaryFor(key)].Exists(ctx, key).Val() == 0 {
			return errors.New("no worker has marked Redis as the ledger's")
		}
		return nil
	})
}

func (r *round) startStaging(*rand.Rand) bool {
	return r.withCopy(func(dsn string) {
		scope := testproc.NewScope(r.tb)
		defer scope.Close()
		r.expectRefusals("staging", newOperator(scope, r.redis.access(direct), dsn, load.Options{}))
	})
}

// restoreDatabase needs no check of its own: whatever the backup lets a sale acknowledge is lost afterwards.
func (r *round) restoreDatabase(random *rand.Rand) bool {
	return r.withCopy(func(dsn string) {
		r.db.server.Swap(r.dsn, dsn)
		pause(random, 500*time.Millisecond, 1500*time.Millisecond)
		r.db.server.Swap(r.dsn, dsn)
	})
}
