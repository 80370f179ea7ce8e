package replica

import "github.com/stockade-go/stockade/internal/core/journal"

// Status says whether a shard with a ledger takes calls.
type Status string

// The statuses.
const (
	Open    Status = "open"
	Loading Status = "loading" // it is being rebuilt, or is to be
	Frozen  Status = "frozen"  // it is being deleted
	Halted  Status = "halted"  // SQL has lost commits
)

// Intent says what a read of the log may change: see lua/entry/replicate.lua.
type Intent string

// The intents.
const (
	Peek   Intent = "peek"   // nothing
	Lead   Intent = "lead"   // it takes the lead if entries wait and nobody else has it
	Seize  Intent = "seize"  // the same, even if somebody has
	Resign Intent = "resign" // it gives up the lead, and returns no entries
)

// Page is what a read of the log found.
type Page struct {
	// Missing means that the key does not hold the shard. Occupant is what it holds instead, if anything.
	Missing  bool
	Occupant string

	// Diverged means that the log does not hold the cursor that it was compared with.
	Diverged bool
	Status   Status
	Epoch    int64
	// Mark is the last entry that Redis has been told is committed, and Head its last of all.
	Mark, Head journal.Position
	// Entries come after Base, which is the cursor, or the mark if the cursor was too old.
	Base    journal.Position
	Entries []journal.Entry
	// LedByAnother means that another process is committing, so there are no Entries.
	LedByAnother bool
}

// needsRebuild reports whether Redis must be loaded from SQL. A rebuild that was asked for waits until the log is committed.
func (p *Page) needsRebuild() bool {
	return p.Missing || p.Diverged || p.Status == Loading && p.Base == p.Head
}

// isTrimmedTo reports whether the log is empty and ends at a position. One read trims only so many entries.
func (p *Page) isTrimmedTo(at journal.Position) bool {
	return p.Mark == at && p.Head == at
}

func (p *Page) idAt(seq int64) (id string, shown bool) {
	switch {
	case seq == p.Base.Seq:
		return p.Base.ID, true
	case seq == p.Head.Seq:
		return p.Head.ID, true
	case seq > p.Base.Seq && seq <= p.Base.Seq+int64(len(p.Entries)):
		return p.Entries[seq-p.Base.Seq-1].ID, true
	}
	return "", false
}

// continues reports whether the page shows that the log holds the history that ends at cursor.
func (p *Page) continues(cursor journal.Cursor) bool {
	id, shown := p.idAt(cursor.Seq)
	return cursor.Epoch == p.Epoch && shown && id == cursor.ID
}

// lacks reports whether the page shows that the log does not hold a position.
func (p *Page) lacks(at journal.Position) bool {
	id, shown := p.idAt(at.Seq)
	return at.Seq > p.Head.Seq || shown && id != at.ID
}

// LedgerBehind reports whether a cursor lacks an epoch or a mark that Redis had before it was read.
func LedgerBehind(cursor journal.Cursor, epoch int64, mark journal.Position) bool {
	return !cursor.Exists || cursor.Epoch < epoch || cursor.Seq < mark.Seq
}
