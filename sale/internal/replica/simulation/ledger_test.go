package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// database mirrors the contract of package journal. A copy of it is a backup.
type database struct {
	journal.Cursor
	leasedUntil time.Duration
	rows        []*row
}

// row is an entry, and the tables as it left them.
type row struct {
	journal.Entry
	state state
}

func (d *database) stateAt(seq int64) state {
	if seq == 0 {
		return state{}
	}
	return d.rows[seq-1].state
}

func (d *database) has(at journal.Position) bool {
	return at.Seq == 0 || at.Seq <= d.Seq && d.rows[at.Seq-1].ID == at.ID
}

func (w *world) cursor() journal.Cursor {
	cursor := w.sql.Cursor
	cursor.Leased = w.sql.leasedUntil > w.now
	return cursor
}

func (w *world) renew(epoch int64, lease time.Duration) bool {
	if w.sql.Epoch == epoch {
		w.sql.leasedUntil = w.now + lease
	}
	return w.sql.Epoch == epoch
}

// sqlLedger is a process's replica.Ledger.
type sqlLedger struct{ *process }

func (p *process) onSQL(run func()) error {
	if p.now < p.stalledUntil {
		p.sleep(p.stalledUntil - p.now)
	}
	if p.now < p.cutOffUntil {
		p.sleep(ms)
		return errDown
	}
	return p.exchange(2*ms, run)
}

func (l sqlLedger) changeSQL(change func()) error {
	if l.running.inspects {
		l.violate(inspectChangesNothing, "it wrote to SQL")
	}
	return l.onSQL(func() {
		change()
		l.backups = append(l.backups, l.sql)
	})
}

func (l sqlLedger) Cursor(context.Context) (cursor journal.Cursor, err error) {
	err = l.onSQL(func() {
		if cursor = l.cursor(); l.planted == cursorFromLaggingCopy {
			cursor = l.backups[max(len(l.backups)-3, 0)].Cursor
		}
		if l.trace != nil {
			l.logf("p%d reads the cursor: %+v", l.id, cursor)
		}
	})
	return cursor, err
}

func (l sqlLedger) Commit(_ context.Context, epoch int64, from journal.Position, entries []journal.Entry) (result journal.Committed, err error) {
	previous := from.ID
	for _, entry := range entries {
		if entry.ID != entryID(previous, entry.Body) && l.planted != commitIgnoresIDs {
			return result, replica.ErrUnfit
		}
		previous = entry.ID
	}
	err = l.changeSQL(func() {
		isAtFrom := l.sql.Position == from || l.planted == commitIgnoresIDs && l.sql.Seq == from.Seq
		if result.Done = l.sql.Exists && !l.sql.Deleted && l.sql.Epoch == epoch && isAtFrom; result.Done {
			for _, entry := range entries {
				l.insert(entry)
			}
		}
		result.Cursor = l.cursor()
		if l.trace != nil {
			l.logf("p%d commits %d after e%d %v: %+v", l.id, len(entries), epoch, from, result)
		}
	})
	return result, err
}

func (w *world) insert(entry journal.Entry) {
	added := &row{Entry: entry, state: w.sql.stateAt(w.sql.Seq)}
	w.checkCommit(entry, &added.state)
	added.state.apply(requestIn(entry))
	w.sql.Position, w.sql.rows = entry.Position, append(slices.Clip(w.sql.rows), added)
	w.everCommitted[entry.Position] = added
}

func (l sqlLedger) EntryIDs(_ context.Context, seqs []int64) (map[int64]string, error) {
	ids := map[int64]string{}
	return ids, l.onSQL(func() {
		for _, seq := range seqs {
			if seq > l.sql.Pruned && seq <= l.sql.Seq {
				ids[seq] = l.sql.rows[seq-1].ID
			}
		}
	})
}

func (l sqlLedger) Fence(_ context.Context, lacked journal.Cursor) (fenced journal.Cursor, err error) {
	epoch := lacked.Epoch
	err = l.changeSQL(func() {
		if now := l.cursor(); now.Exists && now.Epoch == epoch && !now.Leased && !now.Deleted {
			l.sql.Epoch, l.sql.leasedUntil = epoch+1, l.now+leaseTime
			fenced = l.cursor()
			l.logf("p%d fences: %+v", l.id, fenced)
		}
	})
	if err == nil && !fenced.Exists {
		err = journal.ErrMoved
	}
	return fenced, err
}
