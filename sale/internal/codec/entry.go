package codec

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// An entry's body is its format, its time, and notes: each a kind, a name and a value.
// These kinds report a row. Any other is an event of the same name: an order's, whose
// name is the buyer and whose value is the record, unless it is listed in events.go.
const (
	NoteCounts   = "counts"   // an item's field, and the start of its record
	NoteItem     = "item"     // an item's field, and its record
	NoteBalances = "balances" // a buyer, and the tally
	NoteRecord   = "record"   // a field and its value, which is "" if it was deleted
	NoteReceipt  = "receipt"  // the same, for a field that retires; most are events too
)

// Note is one thing that an entry says.
type Note struct {
	Kind, Name, Value string
}

// DecodeEntry reads an entry as the log in Redis keeps it: see lua/model/log.lua.
func DecodeEntry(seq int64, record string) journal.Entry {
	r := reader{rest: record}
	entry := journal.Entry{Position: journal.Position{Seq: seq, ID: r.take(40)}}
	r.take(6) // the events up to it
	entry.Body = r.rest
	entry.Format, entry.TimeMS = int(r.unsigned(1)), r.unsigned(6)
	return entry
}

// Follows reports whether an entry is whole, and comes right after the one with an id.
func Follows(entry journal.Entry, id string) bool {
	sum := sha1.Sum([]byte(id + entry.Body))
	return hex.EncodeToString(sum[:]) == entry.ID
}

// EncodeBody returns the body of an entry with these notes.
func EncodeBody(timeMS int64, notes []Note) string {
	p := Pack(writer{Version}.number(6, timeMS)).Array(3 * len(notes))
	for _, note := range notes {
		p = p.Text(note.Kind).Text(note.Name).Text(note.Value)
	}
	return string(p)
}

func eachNote(entry journal.Entry, visit func(Note) error) (err error) {
	u := Unpacking(entry.Body)
	if format := u.unsigned(1); format != Version {
		return fmt.Errorf("%w: entry %d is in format %d, and this release reads format %d", ErrDamaged, entry.Seq, format, Version)
	}
	u.take(6)
	for count := u.Array() / 3; count > 0 && err == nil; count-- {
		note := Note{Kind: u.Text(), Name: u.Text(), Value: u.Text()}
		if err = u.Err(); err == nil {
			err = visit(note)
		}
	}
	if err == nil {
		err = u.Err()
	}
	if err != nil {
		return fmt.Errorf("entry %d: %w", entry.Seq, err)
	}
	return nil
}
