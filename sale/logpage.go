package sale

import (
	"context"
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// logPage is the reply of lua/copy.lua.
type logPage struct {
	problem           string
	diverged          bool
	status            string
	epoch, tail, head int64
	base              position
	entries           []journal.Entry // those after base
}

// broken reports whether the shard needs a rebuild. One that was asked for waits until the log is copied.
func (p *logPage) broken() bool {
	return p.problem != "" || p.diverged || p.status == statusLoading && len(p.entries) == 0
}

func (p *logPage) last() int64 { return p.base.seq + int64(len(p.entries)) }

func (p *logPage) idAt(seq int64) (id string, inPage bool) {
	switch {
	case seq == p.base.seq:
		return p.base.id, true
	case seq < p.base.seq || seq > p.last():
		return "", false
	}
	return p.entries[seq-p.base.seq-1].ID, true
}

// follows reports whether the page continues the history that ends at cursor.
func (p *logPage) follows(cursor journal.Cursor) bool {
	id, inPage := p.idAt(cursor.Seq)
	return cursor.Epoch == p.epoch && inPage && id == cursor.EntryID
}

// readLog reads the entries after a cursor that came from SQL, and trims those up to it.
func (sh *shard) readLog(ctx context.Context, known journal.Cursor) (*logPage, error) {
	const headSize = 7
	// Repeating it is harmless, and so is its late arrival.
	reply, err := plainCall(ctx, sh.sales.ops.copy, engine.ReadOnly, sh.key, sh.identity, decimal(known.Epoch), decimal(known.Seq), known.EntryID)
	if err != nil {
		return nil, err
	}
	if problem := text(reply); problem != "" {
		return &logPage{problem: problem}, nil
	}
	values, _ := reply.([]any)
	if len(values) < headSize {
		return nil, engine.Unavailable(engine.BadReply(reply))
	}
	sh.view.belongsHere.Store(true)
	page := &logPage{
		diverged: text(values[0]) == "diverged", status: text(values[1]), epoch: integer(values[2]), tail: integer(values[3]),
		base: position{seq: integer(values[4]), id: text(values[5])}, head: integer(values[6]),
	}
	for _, value := range values[headSize:] {
		head, body, _ := strings.Cut(text(value), "\n")
		page.entries = append(page.entries, journal.Entry{Seq: page.last() + 1, ID: parts(head)[0], Body: body})
	}
	return page, nil
}
