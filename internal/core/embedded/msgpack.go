package embedded

import (
	"encoding/binary"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// The first bytes of MessagePack's types. Each wider form of a type has the next byte.
const (
	fixMap, fixArray, fixString = 0x80, 0x90, 0xa0
	null, no, yes               = 0xc0, 0xc2, 0xc3
	single, double              = 0xca, 0xcb
	unsigned8, signed8          = 0xcc, 0xd0
	string8, array16, map16     = 0xd9, 0xdc, 0xde
	fixNegative                 = 0xe0
)

// Redis packs a table that is nested deeper than this as nil.
const maxNesting = 16

func msgpackPack(l *lua.LState) int {
	l.CheckAny(1)
	var packed []byte
	for arg := 1; arg <= l.GetTop(); arg++ {
		packed = appendValue(packed, l.Get(arg), 0)
	}
	return push(l, lua.LString(packed))
}

func appendValue(packed []byte, value lua.LValue, depth int) []byte {
	switch value := value.(type) {
	case lua.LBool:
		if value {
			return append(packed, yes)
		}
		return append(packed, no)
	case lua.LNumber:
		return appendNumber(packed, float64(value))
	case lua.LString:
		if len(value) < 32 {
			return append(append(packed, fixString|byte(len(value))), value...)
		}
		return append(appendNarrowest(packed, string8, 1, uint64(len(value)), uint64(len(value))), value...)
	case *lua.LTable:
		if depth < maxNesting {
			return appendTable(packed, value, depth+1)
		}
	}
	return append(packed, null)
}

func appendNumber(packed []byte, number float64) []byte {
	isInteger := number == math.Trunc(number) && number >= math.MinInt64 && number < math.MaxInt64
	switch n := int64(number); {
	case !isInteger && float64(float32(number)) == number:
		return binary.BigEndian.AppendUint32(append(packed, single), math.Float32bits(float32(number)))
	case !isInteger:
		return binary.BigEndian.AppendUint64(append(packed, double), math.Float64bits(number))
	case n >= -32 && n < 128:
		return append(packed, byte(n))
	case n > 0:
		return appendNarrowest(packed, unsigned8, 1, uint64(n), uint64(n))
	default:
		return appendNarrowest(packed, signed8, 1, uint64(n), uint64(^n)<<1)
	}
}

// appendNarrowest appends n in the first form that has room for the magnitude, from the one with that first byte and size.
func appendNarrowest(packed []byte, first byte, size int, n, magnitude uint64) []byte {
	for magnitude>>(8*size) != 0 {
		first, size = first+1, 2*size
	}
	return option{size: size, bigEndian: true}.appendBits(append(packed, first), n)
}

// appendTable appends an array if the keys are 1 to n, and otherwise a map.
func appendTable(packed []byte, table *lua.LTable, depth int) []byte {
	count, isArray := 0, true
	table.ForEach(func(_, _ lua.LValue) {
		count++
		isArray = isArray && table.RawGetInt(count) != lua.LNil
	})
	short, long := byte(fixMap), byte(map16)
	if isArray {
		short, long = fixArray, array16
	}
	if count < 16 {
		packed = append(packed, short|byte(count))
	} else {
		packed = appendNarrowest(packed, long, 2, uint64(count), uint64(count))
	}
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		if !isArray {
			packed = appendValue(packed, key, depth)
		}
		packed = appendValue(packed, value, depth)
	}
	return packed
}

func msgpackUnpack(l *lua.LState) (count int) {
	in := reader{state: l, rest: l.CheckString(1), tooShort: "Missing bytes in input."}
	for ; in.rest != ""; count++ {
		l.Push(in.value())
	}
	return count
}

func (r *reader) value() lua.LValue {
	switch first := r.take(1)[0]; {
	case first < fixMap || first >= fixNegative:
		return lua.LNumber(int8(first))
	case first < fixArray:
		return r.pairs(uint64(first - fixMap))
	case first < fixString:
		return r.array(uint64(first - fixArray))
	case first < null:
		return lua.LString(r.take(int(first - fixString)))
	case first == null:
		return lua.LNil
	case first == no || first == yes:
		return lua.LBool(first == yes)
	case first == single:
		return lua.LNumber(math.Float32frombits(uint32(r.bigEndian(4))))
	case first == double:
		return lua.LNumber(math.Float64frombits(r.bigEndian(8)))
	case first >= unsigned8 && first < signed8:
		return lua.LNumber(r.bigEndian(1 << (first - unsigned8)))
	case first >= signed8 && first < signed8+4:
		size := 1 << (first - signed8)
		return lua.LNumber(signExtend(r.bigEndian(size), size))
	case first >= map16:
		return r.pairs(r.bigEndian(2 << (first - map16)))
	case first >= array16:
		return r.array(r.bigEndian(2 << (first - array16)))
	case first >= string8:
		return lua.LString(r.take(int(r.bigEndian(1 << (first - string8)))))
	}
	r.state.RaiseError("Bad data format in input.") // Redis reads neither bin nor ext
	return nil
}

func (r *reader) bigEndian(size int) uint64 {
	return option{size: size, bigEndian: true}.readBits(r)
}

func (r *reader) array(count uint64) *lua.LTable {
	table := r.state.CreateTable(0, 0)
	for i := range int(count) {
		table.RawSetInt(i+1, r.value())
	}
	return table
}

func (r *reader) pairs(count uint64) *lua.LTable {
	table := r.state.CreateTable(0, 0)
	for range count {
		r.state.RawSet(table, r.value(), r.value())
	}
	return table
}
