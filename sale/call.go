package sale

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// trust says when the answer of a sale with a ledger may be passed on.
type trust uint8

const (
	// asDurable waits for the ledger in a Committed sale.
	asDurable trust = iota
	// asDisplay is the same, but may rely on a cursor that is up to displayAge old.
	asDisplay
	// onceCommitted waits for the ledger in a WriteBehind sale too.
	onceCommitted
	// atOnce never waits.
	atOnce
)

const displayAge = time.Second

// manner is how a request is sent.
type manner struct {
	op       *engine.Batcher[request, answer]
	weight   int
	alone    bool
	readOnly bool
	trust    trust
}

// call runs a request until it has an answer that may be passed on. On the way
// it waits for the ledger, for rebuilds and for overdue holds to be swept.
func (sh *shard) call(ctx context.Context, how *manner, req request) (answer, error) {
	req.shard, req.mayWrite = sh, !how.readOnly && how.trust != atOnce
	committed := sh.view.durability == Committed
	verified := sh.copier != nil && (how.trust == onceCommitted || committed && how.trust != atOnce)
	call := engine.Call{
		Key: sh.key, Group: sh.group, Alone: how.alone, Weight: how.weight,
		Effect: engine.Idempotent, Replicate: !verified && req.mayWrite,
	}
	if how.readOnly {
		call.Effect = engine.ReadOnly
	}
	var began time.Time
	if verified {
		began = time.Now()
	}

	var patience patience
	for {
		var before *sighting
		if verified {
			// While the ledger is down, an order would take stock and be left unknown.
			if err := sh.copier.awaitRecovery(ctx); err != nil {
				return answer{}, failed(&req, err)
			}
			before = sh.copier.seen.Load()
		}
		ans, err := how.op.Do(ctx, call, req)
		if err != nil {
			return ans, failed(&req, err)
		}
		req.rerun = req.rerun || ans.resent

		switch {
		case ans.problem != "":
			err = sh.mend(ctx, ans.problem)
		case !how.readOnly && ans.text() == "retry":
			sh.copyBehind(ans)
			continue // each attempt sweeps some holds
		case verified && !how.readOnly && ans.text() == "backlog_full":
			err = sh.copier.drain(ctx) // committed entries count until they are trimmed
		case !how.readOnly && ans.text() == "backlog_full":
			sh.copier.nudge()
			return ans, failed(&req, ErrBacklogFull)
		case !verified:
			sh.copyBehind(ans)
			return ans, nil
		default:
			since := began
			if how.trust == asDisplay || ans.soldOut() {
				since = began.Add(-displayAge)
			}
			var holds bool
			if holds, err = sh.copier.verify(ctx, ans.outcome, before, since); holds {
				return ans, nil
			}
			req.rerun = req.rerun || !how.readOnly && !ans.refused() && (ans.wrote || err != nil)
		}
		if err == nil {
			err = patience.wait(ctx, sh, "is being rebuilt or deleted")
		}
		if err != nil {
			return answer{}, failed(&req, err)
		}
	}
}

// failed returns the error of a call that ends with err.
func failed(req *request, err error) error {
	if req.rerun && !errors.Is(err, errStale) {
		return engine.Unknown(err)
	}
	return err
}

// copyBehind has the copier look at an answer that nobody waits to verify. A
// stale Redis that only refuses writes nothing, so it looks now and then anyway.
func (sh *shard) copyBehind(ans answer) {
	if sh.copier == nil {
		return
	}
	ans.nudge.Do(func() {
		if ans.wrote {
			sh.copier.wroteBehind.Store(true)
		}
		if ans.wrote || time.Since(sh.copier.seen.Load().at) > displayAge {
			sh.copier.nudge()
		}
	})
}

// patience bounds a series of attempts.
type patience struct {
	attempts int
	until    time.Time
}

// wait returns at once the first time, and an error when the client's timeout has passed.
func (p *patience) wait(ctx context.Context, sh *shard, condition string) error {
	if p.attempts++; p.attempts == 1 {
		p.until = time.Now().Add(sh.sales.engine.Config().Timeout)
		return nil
	}
	if time.Now().After(p.until) {
		return engine.Unavailable(fmt.Errorf("sale %q %s", sh.view.Name, condition))
	}
	return engine.Sleep(ctx, engine.Backoff(p.attempts-2))
}

// mend deals with the reason why a script would not open the shard: see sale.open in lua/sale.lua.
func (sh *shard) mend(ctx context.Context, problem string) error {
	switch {
	case problem == "unapplied" && sh.index > 0:
		return sh.view.spreadRules(ctx)
	case sh.copier == nil, sh.index == 0 && strings.HasPrefix(problem, "other\t"+formatVersion+","+string(RedisOnly)):
		return errStale
	}
	if err := sh.copier.drain(ctx); err != nil || problem != "unapplied" {
		return err
	}
	// A stale Redis has been rebuilt by now, so if it still has no rules, there are none.
	found, err := sh.sales.describe(ctx, sh.key)
	if err == nil && found.rules.version == 0 {
		return unknownSale(sh.view.Name)
	}
	return err
}

// read returns fields of the shard, empty where it has none.
func (sh *shard) read(ctx context.Context, trust trust, fields ...string) (answer, error) {
	how := manner{op: sh.sales.ops.read, weight: 1 + len(fields)/4, readOnly: true, trust: trust}
	return sh.call(ctx, &how, request{args: fields})
}

// manage runs an operation of lua/manage.lua.
func (sh *shard) manage(ctx context.Context, trust trust, args ...string) (answer, error) {
	how := manner{op: sh.sales.ops.manage, weight: batchCapacity / 8, alone: true, trust: trust, readOnly: args[0] == "scan"}
	return sh.call(ctx, &how, request{args: args})
}

// plainCall runs a script that may be repeated.
func plainCall(ctx context.Context, op *engine.Batcher[plainRequest, any], effect engine.Effect, key string, args ...string) (any, error) {
	return op.Do(ctx, engine.Call{Key: key, Alone: true, Weight: batchCapacity / 8, Effect: effect}, plainRequest{key: key, args: args})
}

// description is a shard's state whatever its status: see lua/control.lua.
type description struct {
	identity string
	rules    rules
	seq      int64
	status   string
	epoch    int64
	tail     int64
	backlog  int64
	lag      time.Duration
}

// copiedBy reports whether cursor has reached the shard's head. Its backlog is then only waiting to be trimmed.
func (d *description) copiedBy(cursor journal.Cursor) bool {
	return cursor.Epoch == d.epoch && cursor.Seq >= d.seq
}

// The statuses of a shard that has a ledger.
const (
	statusOpen    = "open"
	statusLoading = "loading" // being rebuilt, or to be
	statusFrozen  = "frozen"  // takes no calls for as long as its cursor is leased
	statusHalted  = "halted"
)

func (s *Sales) describe(ctx context.Context, key string) (description, error) {
	reply, err := plainCall(ctx, s.ops.control, engine.ReadOnly, key, "", "describe")
	if err != nil {
		return description{}, err
	}
	values, _ := reply.([]any)
	if len(values) != 5 {
		return description{}, engine.Unavailable(engine.BadReply(reply))
	}
	log := parts(text(values[3]))
	return description{
		identity: text(values[0]), rules: parseRules(text(values[1])), seq: number(parts(text(values[2]))[0]),
		status: log[0], epoch: number(log[1]), tail: number(log[4]), backlog: number(log[3]) - number(log[6]),
		lag: time.Duration(max(integer(values[4]), 0)) * time.Millisecond,
	}, nil
}

// setStatus changes the shard's status if it still has the given epoch and status.
func (sh *shard) setStatus(ctx context.Context, epoch int64, from, to string) error {
	_, err := plainCall(ctx, sh.sales.ops.control, engine.Idempotent, sh.key, sh.identity, "status", decimal(epoch), from, to)
	return err
}

// remove deletes a key if it holds the shard with that identity.
func (s *Sales) remove(ctx context.Context, key, identity string) error {
	_, err := plainCall(ctx, s.ops.control, engine.Idempotent, key, identity, "remove")
	return err
}
