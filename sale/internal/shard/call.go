package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// Wait says when the answer of a sale with a ledger may be passed on.
type Wait uint8

const (
	// Durable waits for the ledger in a committed sale.
	Durable Wait = iota
	// ForDisplay is the same, but may rely on a cursor that is up to displayAge old.
	ForDisplay
	// UntilCommitted waits for the ledger in a write-behind sale too.
	UntilCommitted
	// NoWait never waits.
	NoWait
)

const displayAge = time.Second

// MaxFields is how many fields one script call reads.
const MaxFields = 1000

// Do runs a buyer's request. weight is its share of a batch.
func (s *Shard) Do(ctx context.Context, req *Request, weight int) (Answer, error) {
	s.Sale.Participate()
	return s.call(ctx, s.pool.scripts.batch, engine.Call{Weight: weight, Effect: engine.Idempotent}, Durable, &request{Request: *req})
}

// Manage runs an operation of lua/entry/manage.lua, which is packed as an array.
func (s *Shard) Manage(ctx context.Context, wait Wait, operation codec.Pack) (Answer, error) {
	s.Sale.Participate()
	return s.manage(ctx, wait, &request{Request: Request{First: string(operation)}})
}

// ChangeCatalog is Manage for an operation that may list items.
func (s *Shard) ChangeCatalog(ctx context.Context, operation codec.Pack) (Answer, error) {
	s.Sale.Participate()
	return s.manage(ctx, UntilCommitted, &request{Request: Request{First: string(operation)}, indexes: !s.Sale.HasLedger()})
}

func (s *Shard) manage(ctx context.Context, wait Wait, req *request) (Answer, error) {
	const pipelined = 16
	return s.call(ctx, s.pool.scripts.manage, engine.Call{Weight: batchCapacity / pipelined, Alone: true, Effect: engine.Idempotent}, wait, req)
}

// The views of lua/entry/read.lua.
const (
	viewStored  = "stored"
	viewExpired = "expired"
)

// Read returns up to MaxFields fields as they are stored. The answer has a value for each, "" where there is none.
func (s *Shard) Read(ctx context.Context, wait Wait, fields ...string) (Answer, error) {
	return s.read(ctx, wait, viewStored, fields)
}

func (s *Shard) read(ctx context.Context, wait Wait, view string, fields []string) (Answer, error) {
	how := engine.Call{Weight: len(fields), Effect: engine.ReadOnly, Alone: view != viewStored}
	return s.call(ctx, s.pool.scripts.read, how, wait, &request{Request: Request{First: view}, fields: fields})
}

// ReadSwept is Read, after expiring overdue holds if that is quick. A read must
// work where a write cannot, so a sweep that fails is left to the next.
func (s *Shard) ReadSwept(ctx context.Context, wait Wait, fields ...string) (Answer, error) {
	const quickSteps = 4
	ans, err := s.Read(ctx, wait, fields...)
	switch {
	case err != nil || !ans.Overdue():
		return ans, err
	case !s.Sale.Participates():
		return s.read(ctx, wait, viewExpired, fields)
	}
	_, _ = s.Sweep(ctx, quickSteps)
	return s.Read(ctx, wait, fields...)
}

// Sweep expires overdue holds, for at most so many script calls. It reports whether any are left.
func (s *Shard) Sweep(ctx context.Context, steps int) (overdue bool, err error) {
	for overdue = true; overdue && steps > 0; steps-- {
		ans, err := s.Manage(ctx, NoWait, codec.Pack{}.Texts("sweep"))
		if err != nil {
			return true, err
		}
		overdue = ans.Overdue()
	}
	return overdue, nil
}

// call runs a request until it has an answer that may be passed on. On the way it waits
// for the ledger and for rebuilds, and brings from SQL what the script asks for.
func (s *Shard) call(ctx context.Context, script *engine.Batcher[request, Answer], how engine.Call, wait Wait, req *request) (Answer, error) {
	writes := how.Effect != engine.ReadOnly
	waitsForLedger := s.Replica != nil && (wait == UntilCommitted || wait != NoWait && s.Sale.Durability == codec.Committed)
	how.Key, how.Group = s.Key, s.group
	req.shard, req.waitsForLedger, req.mayRepeat = s, waitsForLedger, writes && wait != NoWait
	how.Replicate = req.mayRepeat && !waitsForLedger
	if s.Replica != nil && !s.Sale.Participates() {
		return s.observe(ctx, script, how, waitsForLedger, req)
	}

	c := attempts{shard: s, req: req, writes: writes, wait: wait}
	if waitsForLedger {
		c.began = time.Now()
	}
	for {
		if err := c.prepare(ctx); err != nil {
			return Answer{}, c.failed(err)
		}
		ans, err := script.Do(ctx, how, *req)
		if err != nil {
			return Answer{}, c.failed(err)
		}
		req.mayHaveRun = req.mayHaveRun || ans.resent

		var final bool
		if strings.HasPrefix(ans.problem, "failed\t") && ans.sharedBatch {
			how.Alone = true // The fault may be a neighbour's.
			continue
		}
		if final, err = c.consider(ctx, ans); final {
			return ans, nil
		} else if err != nil {
			return Answer{}, c.failed(err)
		}
	}
}

// attempts is the state of one call.
type attempts struct {
	shard  *Shard
	req    *request
	writes bool
	wait   Wait
	began  time.Time // zero unless the call waits for the ledger
	// before is the cursor as it was known when the last attempt was sent.
	before  *replica.SeenCursor
	retries Retries
	fetched *fetched
}

func (c *attempts) prepare(ctx context.Context) error {
	s := c.shard
	if s.Replica == nil {
		return nil
	}
	if err := s.admit(ctx); err != nil {
		return err
	}
	// While the ledger is down, an order would take stock and be left unknown.
	if c.req.waitsForLedger && s.Replica.Trouble() != nil {
		if err := s.Replica.Sync(ctx); err != nil {
			return err
		}
	}
	if isBuyers := c.req.Action != 0; isBuyers && c.req.waitsForLedger {
		if err := c.awaitLastEntry(ctx); err != nil {
			return err
		}
	}
	c.before = s.Replica.Known()
	return nil
}

// awaitLastEntry keeps a process in a fleet to one small entry in flight at a time. Most of the cost there is
// that of each script call, and those who come meanwhile share the next with the callers that it answers.
func (c *attempts) awaitLastEntry(ctx context.Context) error {
	s := c.shard
	last := s.inFlight.Load()
	if last == nil || s.Replica.Known().Seq >= last.Seq {
		return nil
	}
	_, err := s.Replica.Committed(ctx, last)
	if outOfTime := errors.Is(err, replica.ErrSlow) && time.Since(c.began) > s.pool.Timeout()/2; outOfTime {
		return err
	}
	return ctx.Err()
}

// admit refuses a process whose Redis and database are not a pair. If that database lacks orders, it says so first.
func (s *Shard) admit(ctx context.Context) error {
	err := s.pool.Home.Admit(ctx)
	if errors.Is(err, problem.ErrWrongLedger) || errors.Is(err, problem.ErrWrongRedis) {
		if _, found := s.Replica.Inspect(ctx); errors.Is(found, problem.ErrHalted) {
			return fmt.Errorf("%w (%w)", found, err)
		}
	}
	return err
}

// consider reports whether an answer is final. If it is not, and there is no error, the request is sent again.
func (c *attempts) consider(ctx context.Context, ans Answer) (final bool, err error) {
	s, refusal := c.shard, ans.Refusal()
	switch {
	case ans.problem != "":
		err = s.resolve(ctx, ans.problem)
	case refusal == "retry":
		return false, nil // Each attempt sweeps some holds, so this ends.
	case strings.HasPrefix(refusal, "fetch\t"):
		err = c.fetch(ctx, ans, refusal[len("fetch\t"):])
	case refusal == "backlog_full" && c.req.waitsForLedger:
		err = s.Replica.Sync(ctx) // The next attempt moves the mark, up to which nothing counts.
	case refusal == "backlog_full":
		s.Replica.Check()
		return false, problem.ErrBacklogFull
	case !c.req.waitsForLedger:
		s.checkNowAndThen()
		return true, nil
	default:
		if final, err = c.verify(ctx, ans); final {
			return true, nil
		}
	}
	if err != nil {
		return false, err
	}
	return false, c.retries.Wait(ctx, s, "is being rebuilt, upgraded or deleted")
}

func (c *attempts) verify(ctx context.Context, ans Answer) (bool, error) {
	s, since := c.shard, c.began
	if c.wait == ForDisplay || ans.SoldOut() {
		since = since.Add(-displayAge)
	}
	waiting, op := s.pool.Engine.Begin(ctx, "ledger.wait", s.Sale.Name)
	holds, err := s.Replica.Verify(waiting, &ans.Reply, c.before, since)
	op.End(&err)
	if holds && c.writes && ans.Status != Refused && s.pool.Hooks != nil {
		s.pool.Hooks.Await(ctx, s.Sale.Sale, s.Index, ans.Seq)
	}
	// A deleted sale takes no more entries, so then this attempt has certainly come to nothing.
	mayYetCommit := !holds && !errors.Is(err, problem.ErrGone) && (ans.Wrote || err != nil)
	c.req.mayHaveRun = c.req.mayHaveRun || c.writes && ans.Status != Refused && mayYetCommit
	return holds, err
}

// failed returns the error of a call that ends with err. One that may have run is never
// called unavailable, and never goes on to a new sale of the same name.
func (c *attempts) failed(err error) error {
	if c.req.mayHaveRun {
		return engine.Unknown(err)
	}
	return err
}

// checkNowAndThen is for answers that nobody verifies. A stale Redis that only refuses writes no entry that would give it away.
func (s *Shard) checkNowAndThen() {
	if s.Replica != nil && time.Since(s.Replica.Known().At) > displayAge {
		s.Replica.Check()
	}
}

// ErrBusy is a series of attempts that ran out of time.
var ErrBusy = errors.New("the sale is busy")

// Retries bounds a series of attempts.
type Retries struct {
	count int
	until time.Time
}

// Wait returns at once the first time, then backs off, and fails when the client's timeout has passed.
func (r *Retries) Wait(ctx context.Context, s *Shard, condition string) error {
	if r.count++; r.count == 1 {
		r.until = time.Now().Add(s.pool.Timeout())
		return nil
	}
	if time.Now().After(r.until) {
		return engine.Unavailable(fmt.Errorf("%w: %q %s", ErrBusy, s.Sale.Name, condition))
	}
	return engine.Sleep(ctx, engine.Backoff(r.count-2))
}

// resolve deals with the reason why a script would not open the shard: see shard.open in lua/model/shard.lua.
func (s *Shard) resolve(ctx context.Context, reason string) error {
	occupant, occupied := strings.CutPrefix(reason, "other\t")
	old, isOld := s.inFormat1(occupant)
	switch message, failed := strings.CutPrefix(reason, "failed\t"); {
	case failed:
		return engine.Unavailable(fmt.Errorf("sale %q: %s", s.Sale.Name, message))
	case isOld && !s.Sale.Participates():
		return errNeedsUpgrade(s.Sale.Name)
	case isOld && s.Replica == nil:
		return s.convert(ctx, old)
	case s.Replica == nil, occupied && s.Index == 0 && strings.Contains(occupant, ","+codec.RedisOnly+","):
		return problem.ErrGone
	case reason == "unapplied" && s.Index > 0:
		return cmp.Or(s.Replica.Sync(ctx), problem.Aside(s.pool.Spread(ctx, s.Sale)))
	}
	if err := s.Replica.Sync(ctx); err != nil || reason != "unapplied" {
		return err
	}
	// A stale Redis has been rebuilt by now, so if it still has no rules, there are none.
	found, err := s.Describe(ctx)
	if err == nil && found.Present && found.Log.Status == string(replica.Open) && !found.HasRules {
		return problem.UnknownSale(s.Sale.Name)
	}
	return err
}
