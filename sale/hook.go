package sale

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockade-go/stockade/internal/journal"
)

func (c *copier) hookLags(at journal.Cursor) bool {
	return c.sales.store.HasHook() && at.Hooked < at.Seq && !at.Deleted
}

// catchUpHook gives the hook some of what was committed without it: more than a
// round commits, so that it gains, but little enough that orders go on.
func (c *copier) catchUpHook(ctx context.Context) error {
	const entriesAtOnce, eventsAtOnce = 50, 5000
	at := c.seen.Load().Cursor
	if !c.hookLags(at) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	entries, err := c.sales.store.Entries(ctx, c.inLedger(), at.Hooked, entriesAtOnce)
	var events []Event
	to := at.Hooked
	for i := 0; i < len(entries) && len(events) < eventsAtOnce && err == nil; i++ {
		var more []Event
		more, err = c.events(entries[i])
		events, to = append(events, more...), entries[i].Seq
	}
	if err == nil && to > at.Hooked {
		err = c.sales.store.Deliver(ctx, c.inLedger(), at.Hooked, to, events)
	}
	if err != nil && !errors.Is(err, journal.ErrMoved) && !errors.Is(err, journal.ErrNoSale) {
		return ledgerError(err)
	}
	return nil
}

// needHookServed returns ErrUncopied if the ledger's hook, in any process, has yet to get some of the sale.
func (v *view) needHookServed(ctx context.Context) error {
	s := v.home().sales
	queryCtx, cancel := s.ledgerContext(ctx)
	defer cancel()
	if expected, err := s.store.HookExpected(queryCtx); err != nil {
		return ledgerError(err)
	} else if !expected {
		return nil
	}
	return v.eachShard(func(sh *shard) error {
		cursor, err := sh.cursor(ctx)
		for err == nil && sh.copier.hookLags(cursor) {
			if err = sh.copier.drainFully(ctx); err == nil {
				cursor, err = sh.cursor(ctx)
			}
		}
		if err == nil && cursor.Hooked < cursor.Seq {
			return fmt.Errorf("%w: the ledger's hook has not had all of the sale's events; run a process that has the hook first", ErrUncopied)
		}
		return err
	})
}
