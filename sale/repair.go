package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

const (
	// leaseTime is how long a rebuilder that died keeps the others waiting.
	leaseTime = 3 * time.Second
	leasePoll = 20 * time.Millisecond
	// ledgerPage rows are read at a time, and restoreChunk are loaded by one script call.
	ledgerPage   = 4096
	restoreChunk = 256
	// Where round trips are slow, a call carries a chunk for each tripPerChunk of the last, up to mostChunks.
	tripPerChunk = 4 * time.Millisecond
	mostChunks   = 8
)

var (
	errOvertaken = errors.New("another rebuild took over, or Redis lost data again")
	errNotHere   = engine.Unavailable(errors.New("this Redis does not have the write-behind sale; check its address, and if it has lost the sale, rebuild that"))
)

// repair rebuilds the shard if Redis really lacks its history and nobody else is
// doing that. It may return before the shard is whole; the next round looks again.
func (c *copier) repair(ctx context.Context) error {
	cursor, err := c.readCursor(ctx)
	switch {
	case errors.Is(err, journal.ErrNoSale):
		return c.repairUnrecorded(ctx)
	case err != nil:
		return ledgerError(err)
	case cursor.Deleted:
		return c.removeDeleted(ctx)
	case cursor.Leased:
		return engine.Sleep(ctx, leasePoll)
	}
	// An old primary's answer must not fence the new one.
	if err := c.sales.engine.RefreshTopology(ctx); err != nil {
		return err
	}
	page, err := c.readLog(ctx, cursor)
	if err != nil || !page.broken() {
		return err
	}
	if occupant, ok := strings.CutPrefix(page.problem, "other\t"); ok {
		return c.evict(ctx, occupant)
	}
	if c.sales.passive && c.view.durability == WriteBehind && cursor.Seq > 0 && !c.view.belongsHere.Load() {
		// A tool may have been given the wrong address, and a fence would erase what the right Redis has not yet copied.
		return errNotHere
	}

	fenceCtx, cancel := c.sales.ledgerContext(ctx)
	defer cancel()
	if cursor, err = c.sales.store.Fence(fenceCtx, c.inLedger(), cursor.Epoch, leaseTime); errors.Is(err, journal.ErrMoved) {
		return nil
	} else if err != nil {
		return ledgerError(err)
	}
	c.seen.Store(&sighting{Cursor: cursor, at: c.seen.Load().at})
	if page.epoch >= cursor.Epoch {
		// A half-finished load from before SQL was restored would pass for this one.
		if err := c.sales.remove(ctx, c.key, c.identity); err != nil {
			return err
		}
	}

	began := time.Now()
	err = c.underLease(ctx, cursor.Epoch, func(ctx context.Context) error { return c.load(ctx, cursor) })
	if errors.Is(err, errOvertaken) {
		return engine.Sleep(ctx, leasePoll) // Redis may be evicting the shard as fast as it is loaded.
	}
	if err == nil && cursor.Epoch > 1 {
		level := slog.LevelWarn
		if c.onLoaded.Load() != nil {
			level = slog.LevelInfo // it was asked for
		}
		c.sales.engine.Config().Logger.Log(ctx, level, "rebuilt a sale in Redis from the ledger",
			"sale", c.view.Name, "shard", c.index, "epoch", cursor.Epoch, "took", time.Since(began))
	}
	return err
}

// repairUnrecorded is for a sale that a restored database has never heard of.
func (c *copier) repairUnrecorded(ctx context.Context) error {
	page, err := c.readLog(ctx, journal.Cursor{})
	if err != nil {
		return err
	}
	if page.problem != "" {
		return errStale
	}
	return c.halt(ctx, page)
}

// removeDeleted clears away what a delete that died, or an old snapshot, left in Redis.
func (c *copier) removeDeleted(ctx context.Context) error {
	return cmp.Or(c.sales.remove(ctx, c.key, c.identity), errStale)
}

// evict removes another sale from the shard's key, if the ledger knows it as deleted.
func (c *copier) evict(ctx context.Context, identity string) error {
	occupant, err := c.sales.parseIdentity(c.view.Name, identity)
	if err != nil {
		return err
	}
	ctx, cancel := c.sales.ledgerContext(ctx)
	defer cancel()
	cursor, err := c.sales.store.Cursor(ctx, journal.Shard{Sale: occupant.ID})
	if err != nil && !errors.Is(err, journal.ErrNoSale) {
		return ledgerError(err)
	}
	if !cursor.Deleted {
		return fmt.Errorf("%w: Redis holds another sale named %q, which the ledger does not know; delete it", ErrWrongLedger, c.view.Name)
	}
	return c.sales.remove(ctx, c.key, identity)
}

// underLease keeps renewing the lease on an epoch during work, and then releases it.
func (sh *shard) underLease(ctx context.Context, epoch int64, work func(context.Context) error) error {
	workCtx, stop := context.WithCancelCause(ctx)
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		for engine.Sleep(workCtx, leaseTime/6) == nil {
			if err := sh.renew(workCtx, epoch, leaseTime); errors.Is(err, errOvertaken) {
				stop(err)
			}
		}
	}()
	err := work(workCtx)
	if err != nil {
		err = cmp.Or(context.Cause(workCtx), err)
	}
	stop(nil)
	<-renewing
	_ = sh.renew(context.WithoutCancel(ctx), epoch, 0) // else it runs out
	return err
}

func (sh *shard) renew(ctx context.Context, epoch int64, lease time.Duration) error {
	ctx, cancel := sh.sales.ledgerContext(ctx)
	defer cancel()
	err := sh.sales.store.Renew(ctx, sh.inLedger(), epoch, lease)
	if errors.Is(err, journal.ErrMoved) {
		return errOvertaken
	} else if err != nil {
		return ledgerError(err)
	}
	return nil
}

// load fills Redis from the ledger, which the fence keeps still. It reads one
// page while it loads the last, so its memory does not grow with the sale.
func (c *copier) load(ctx context.Context, cursor journal.Cursor) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	steps := make(chan []string, 2*ledgerPage/restoreChunk)
	var readErr error
	go func() {
		defer close(steps)
		readErr = c.readSteps(ctx, func(step []string) {
			select {
			case steps <- step:
			case <-ctx.Done():
			}
		})
	}()

	number := 0
	run := func(step ...string) error {
		args := append([]string{c.identity, decimal(cursor.Epoch), decimal(number)}, step...)
		number++
		reply, err := plainCall(ctx, c.sales.ops.restore, engine.Idempotent, c.key, args...)
		if err == nil && text(reply) != "ok" {
			return errOvertaken
		}
		return err
	}
	if err := run("begin", decimal(cursor.Seq), cursor.EntryID); err != nil {
		return err
	}
	var trip time.Duration
	for next := <-steps; next != nil; {
		step, chunks := next, min(trip/tripPerChunk, mostChunks)
		for next = <-steps; chunks > 1 && next != nil && next[0] == step[0]; next, chunks = <-steps, chunks-1 {
			step = append(step, next[1:]...)
		}
		began := time.Now()
		if err := run(step...); err != nil {
			return err
		}
		trip = time.Since(began)
		if onLoaded := c.onLoaded.Load(); onLoaded != nil && step[0] == "orders" {
			(*onLoaded)(len(step) / 3)
		}
	}
	if readErr != nil {
		return readErr
	}
	// If the epoch still stands, nothing was committed while the pages were read.
	if err := c.renew(ctx, cursor.Epoch, leaseTime); err != nil {
		return err
	}
	return run("finish")
}

// readSteps turns the ledger's rows into the steps of lua/restore.lua.
func (sh *shard) readSteps(ctx context.Context, emit func([]string)) error {
	var step []string
	add := func(name string, row ...string) {
		if len(step) > 0 && (step[0] != name || len(step) > restoreChunk*len(row)) {
			emit(step)
			step = nil
		}
		if step == nil {
			step = append(make([]string, 0, 1+restoreChunk*len(row)), name)
		}
		step = append(step, row...)
	}
	err := sh.eachField(ctx, func(field journal.Field) { add("fields", field.Name, field.Value) })
	if err == nil {
		err = sh.eachBalancePage(ctx, func(page []journal.Balance) error {
			for _, b := range page {
				add("balances", b.Buyer, string(appendTally(nil, kindBalance, b.Name, b.Amount)))
			}
			return nil
		})
	}
	if err == nil {
		err = sh.eachOrderPage(ctx, func(page []Order) error {
			for i := range page {
				add("orders", page[i].Buyer, page[i].ID, formatOrder(&page[i]))
			}
			return nil
		})
	}
	if err == nil && step != nil {
		emit(step)
	}
	return cmp.Or(err, ctx.Err())
}
