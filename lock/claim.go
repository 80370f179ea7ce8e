package lock

import (
	"strconv"
	"unicode"
)

// claim is one call's interest in one name.
type claim struct {
	*terms
	shard *shard
	name  string
}

// storedTicket spares Redis a second copy of an owner that is its own ticket.
func (c *claim) storedTicket() string {
	if c.ticket == c.owner {
		return ""
	}
	return c.ticket
}

// fitsShortRecord reports whether the claim fits in the record of sole_holder.lua.
func (c *claim) fitsShortRecord() bool { return c.weight == 1 && c.minHold == 0 && c.holdID == "" }

// request asks acquire.lua for the claim.
func (c *claim) request(queue bool) *request {
	text := strconv.AppendInt(make([]byte, 0, 64), int64(c.permits), 10)
	text = strconv.AppendInt(append(text, '\t'), c.lease.Milliseconds(), 10)
	text = append(append(text, '\t'), c.storedTicket()...)
	text = append(append(text, '\t'), c.owner...)
	letter := byte('t')
	if queue {
		letter = 'q'
	}
	if !c.fitsShortRecord() {
		text = strconv.AppendInt(append(text, '\t'), int64(c.weight), 10)
		text = strconv.AppendInt(append(text, '\t'), c.minHold.Milliseconds(), 10)
		text = append(append(text, '\t'), c.holdID...)
		letter = byte(unicode.ToUpper(rune(letter)))
	}
	return &request{shard: c.shard, name: c.name, detail: string(text), action: acquireAction, letter: letter}
}

// releaseOf is how release.lua is asked to end a hold.
func releaseOf(owner, holdID string) string {
	if holdID == "" {
		return owner
	}
	return owner + "\trelease\t" + holdID
}
