package codec

import "encoding/binary"

// Pack builds MessagePack: the few kinds of value that the scripts take.
type Pack []byte

// Int appends a number.
func (p Pack) Int(value int64) Pack {
	if value >= -32 && value < 128 {
		return append(p, byte(value))
	}
	return binary.BigEndian.AppendUint64(append(p, 0xd3), uint64(value))
}

// Text appends a string, which may be binary.
func (p Pack) Text(text string) Pack { return append(p.textHead(len(text)), text...) }

func (p Pack) textHead(size int) Pack {
	switch {
	case size < 32:
		return append(p, 0xa0|byte(size))
	case size < 256:
		return append(p, 0xd9, byte(size))
	}
	return binary.BigEndian.AppendUint32(append(p, 0xdb), uint32(size))
}

// Array starts an array, whose values are the next so many.
func (p Pack) Array(count int) Pack {
	return binary.BigEndian.AppendUint32(append(p, 0xdd), uint32(count))
}

// Map starts a map of so many keys, each followed by its value.
func (p Pack) Map(count int) Pack {
	return binary.BigEndian.AppendUint32(append(p, 0xdf), uint32(count))
}

// Texts appends an array of strings.
func (p Pack) Texts(texts ...string) Pack {
	p = p.Array(len(texts))
	for _, text := range texts {
		p = p.Text(text)
	}
	return p
}

// Unpack reads MessagePack without copying. A value of the wrong kind reads as zero, and is reported by Err.
type Unpack struct{ reader }

// Unpacking returns a reader of data.
func Unpacking(data string) Unpack { return Unpack{reader{rest: data}} }

// Err returns ErrDamaged if any read has failed.
func (u *Unpack) Err() error { return u.err() }

// Rest returns what has not been read.
func (u *Unpack) Rest() string { return u.rest }

func (u *Unpack) bigEndian(size int) (value int64) {
	for _, b := range []byte(u.take(size)) {
		value = value<<8 | int64(b)
	}
	return value
}

// The kinds of value.
const (
	kindInt = iota // also true and false, as 1 and 0
	kindText
	kindArray
	kindOther
)

// head reads the start of a value: a number itself, or the size of a string or an array.
func (u *Unpack) head() (kind int, value int64) {
	if u.rest == "" {
		u.damaged = true
		return kindOther, 0
	}
	tag := u.rest[0]
	u.rest = u.rest[1:]
	switch {
	case tag < 0x80 || tag >= 0xe0:
		return kindInt, int64(int8(tag))
	case tag&0xe0 == 0xa0:
		return kindText, int64(tag & 0x1f)
	case tag&0xf0 == 0x90:
		return kindArray, int64(tag & 0x0f)
	case tag == 0xc2 || tag == 0xc3:
		return kindInt, int64(tag - 0xc2)
	case tag >= 0xcc && tag <= 0xcf:
		return kindInt, u.bigEndian(1 << (tag - 0xcc))
	case tag >= 0xd0 && tag <= 0xd3:
		size := 1 << (tag - 0xd0)
		return kindInt, u.bigEndian(size) << (64 - 8*size) >> (64 - 8*size)
	case tag >= 0xd9 && tag <= 0xdb:
		return kindText, u.bigEndian(1 << (tag - 0xd9))
	case tag == 0xdc || tag == 0xdd:
		return kindArray, u.bigEndian(2 << (tag - 0xdc))
	}
	u.damaged = true
	return kindOther, 0
}

// Int reads a number, or a boolean as 1 or 0.
func (u *Unpack) Int() int64 {
	kind, value := u.head()
	u.damaged = u.damaged || kind != kindInt
	return value
}

// Text reads a string. Lua's false, which stands for a missing field, reads as "".
func (u *Unpack) Text() string {
	kind, size := u.head()
	if kind != kindText {
		u.damaged = u.damaged || kind != kindInt || size != 0
		return ""
	}
	return u.take(int(size))
}

// Array reads the start of an array, and returns how many values follow.
func (u *Unpack) Array() int {
	kind, count := u.head()
	if kind != kindArray || count > int64(len(u.rest)) {
		u.damaged = true
		return 0
	}
	return int(count)
}

// Texts reads an array of strings.
func (u *Unpack) Texts() []string {
	texts := make([]string, u.Array())
	for i := range texts {
		texts[i] = u.Text()
	}
	return texts
}

// Cut returns the next so many values, unread.
func (u *Unpack) Cut(count int) string {
	start := u.rest
	for ; count > 0 && !u.damaged; count-- {
		switch kind, size := u.head(); kind {
		case kindText:
			u.take(int(size))
		case kindArray:
			count += int(size)
		}
	}
	return start[:len(start)-len(u.rest)]
}
