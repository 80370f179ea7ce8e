package embedded

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// option is one part of a format of Redis's struct library. Alignment and 32-bit floats are left out.
type option struct {
	// kind is i or I for a signed or unsigned integer, d for a double, x for padding,
	// c for a string of that size (any, if it is 0), or s for one that ends with a zero byte.
	kind      byte
	size      int
	bigEndian bool
}

var options = map[byte]option{
	'b': {kind: 'i', size: 1}, 'h': {kind: 'i', size: 2}, 'i': {kind: 'i', size: 4}, 'l': {kind: 'i', size: 8},
	'B': {kind: 'I', size: 1}, 'H': {kind: 'I', size: 2}, 'I': {kind: 'I', size: 4}, 'L': {kind: 'I', size: 8},
	'd': {kind: 'd', size: 8}, 'x': {kind: 'x', size: 1}, 'c': {kind: 'c', size: 1}, 's': {kind: 's'},
}

// format parses the first argument.
func format(l *lua.LState) iter.Seq[option] {
	return func(yield func(option) bool) {
		bigEndian := false
		for rest := l.CheckString(1); rest != ""; {
			letter := rest[0]
			if rest = rest[1:]; letter == '<' || letter == '>' {
				bigEndian = letter == '>'
				continue
			} else if letter == ' ' {
				continue
			}
			next, known := options[letter]
			startsWithDigit := func() bool { return rest != "" && rest[0] >= '0' && rest[0] <= '9' }
			if takesSize := letter == 'i' || letter == 'I' || letter == 'c'; takesSize && startsWithDigit() {
				for next.size = 0; startsWithDigit(); rest = rest[1:] {
					next.size = 10*next.size + int(rest[0]-'0')
				}
			}
			if !known || next.kind != 'c' && next.size > 8 {
				l.ArgError(1, "the embedded server lacks the format option '"+string(letter)+"', or that size")
			}
			if next.bigEndian = bigEndian; !yield(next) {
				return
			}
		}
	}
}

func structPack(l *lua.LState) int {
	var packed []byte
	arg := 1
	for o := range format(l) {
		if o.kind == 'x' {
			packed = append(packed, 0)
			continue
		}
		switch arg++; o.kind {
		case 'i', 'I':
			packed = o.appendBits(packed, twosComplement(l.CheckNumber(arg)))
		case 'd':
			packed = o.appendBits(packed, math.Float64bits(float64(l.CheckNumber(arg))))
		case 's':
			packed = append(append(packed, l.CheckString(arg)...), 0)
		case 'c':
			text := l.CheckString(arg)
			if len(text) < o.size {
				l.ArgError(arg, "string too short")
			}
			if o.size > 0 {
				text = text[:o.size]
			}
			packed = append(packed, text...)
		}
	}
	return push(l, lua.LString(packed))
}

func twosComplement(n lua.LNumber) uint64 {
	if n < 0 {
		return uint64(int64(n))
	}
	return uint64(n)
}

// structUnpack returns the values, and then the position after them.
func structUnpack(l *lua.LState) int {
	data, start, arguments := l.CheckString(2), l.OptInt(3, 1), l.GetTop()
	if start < 1 {
		l.ArgError(3, "offset must be 1 or greater")
	}
	in := reader{state: l, rest: data, tooShort: "data string too short"}
	in.take(start - 1)
	for o := range format(l) {
		switch o.kind {
		case 'x':
			in.take(1)
		case 'I':
			l.Push(lua.LNumber(o.readBits(&in)))
		case 'i':
			l.Push(lua.LNumber(signExtend(o.readBits(&in), o.size)))
		case 'd':
			l.Push(lua.LNumber(math.Float64frombits(o.readBits(&in))))
		case 's':
			l.Push(lua.LString(in.take(strings.IndexByte(in.rest, 0))))
			in.take(1)
		case 'c':
			if o.size == 0 { // the value before it is its size, and is not returned
				if l.GetTop() == arguments {
					l.RaiseError("format 'c0' needs a previous size")
				}
				o.size = l.CheckInt(l.GetTop())
				l.Pop(1)
			}
			l.Push(lua.LString(in.take(o.size)))
		}
	}
	l.Push(lua.LNumber(len(data) - len(in.rest) + 1))
	return l.GetTop() - arguments
}

func structSize(l *lua.LState) int {
	size := 0
	for o := range format(l) {
		if o.size == 0 {
			l.ArgError(1, "options 'c0' and 's' have no fixed size")
		}
		size += o.size
	}
	return push(l, lua.LNumber(size))
}

// reader raises a Lua error when its input runs out.
type reader struct {
	state    *lua.LState
	rest     string
	tooShort string
}

func (r *reader) take(size int) (taken string) {
	if size < 0 || size > len(r.rest) {
		r.state.RaiseError("%s", r.tooShort)
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (o option) appendBits(packed []byte, bits uint64) []byte {
	data := binary.LittleEndian.AppendUint64(nil, bits)[:o.size]
	if o.bigEndian {
		slices.Reverse(data)
	}
	return append(packed, data...)
}

func (o option) readBits(in *reader) uint64 {
	var padded [8]byte
	copy(padded[:], in.take(o.size))
	if o.bigEndian {
		slices.Reverse(padded[:o.size])
	}
	return binary.LittleEndian.Uint64(padded[:])
}

func signExtend(n uint64, size int) int64 {
	unused := 64 - 8*size
	return int64(n<<unused) >> unused
}
