// Package codec is Go's side of the records and events that the Lua in sale/lua
// reads and writes. Records are fixed-width little-endian numbers and strings, as
// Lua's struct library packs them; requests, replies and entries are MessagePack.
// Damage is reported, never read as zero.
package codec

import (
	"errors"
	"strings"
)

// Version is the format of a shard in Redis, and of its entries.
const Version = 2

// ErrDamaged means that stored bytes are not what they should be.
var ErrDamaged = errors.New("a stored record is damaged")

// reader takes a record apart. Past its end it returns zeros, and remembers that.
type reader struct {
	rest    string
	damaged bool
}

func (r *reader) take(size int) string {
	if size < 0 || size > len(r.rest) {
		r.rest, r.damaged = "", true
		return ""
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

// unsigned reads struct's In.
func (r *reader) unsigned(size int) (value int64) {
	bytes := r.take(size)
	for i := len(bytes) - 1; i >= 0; i-- {
		value = value<<8 | int64(bytes[i])
	}
	return value
}

// signed reads struct's in.
func (r *reader) signed(size int) int64 {
	shift := 64 - 8*size
	return r.unsigned(size) << shift >> shift
}

func (r *reader) flag() bool { return r.unsigned(1) == 1 }

// name reads struct's s, which a zero byte ends.
func (r *reader) name() string {
	name := r.take(strings.IndexByte(r.rest, 0))
	r.take(1)
	return name
}

// sized reads struct's Inc0: a length and then so many bytes.
func (r *reader) sized(size int) string { return r.take(int(r.unsigned(size))) }

func (r *reader) more() bool { return r.rest != "" }

func (r *reader) err() error {
	if r.damaged {
		return ErrDamaged
	}
	return nil
}

// writer builds a record. Its methods mirror reader's.
type writer []byte

func (w writer) number(size int, value int64) writer {
	for range size {
		w, value = append(w, byte(value)), value>>8
	}
	return w
}

func (w writer) flag(on bool) writer {
	if on {
		return append(w, 1)
	}
	return append(w, 0)
}

func (w writer) text(text string) writer { return append(w, text...) }
func (w writer) name(name string) writer { return append(append(w, name...), 0) }
func (w writer) sized(size int, text string) writer {
	return w.number(size, int64(len(text))).text(text)
}

// Flag is a flag as a record of its own.
func Flag(on bool) string { return string(writer{}.flag(on)) }
