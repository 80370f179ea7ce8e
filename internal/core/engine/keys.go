package engine

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

var tagEscaper = strings.NewReplacer("%", "%25", "{", "%7B", "}", "%7D")

// Key returns PREFIX feature:{name}, to which a feature may add suffixes. The
// name must not be empty. It is escaped, so that it is the whole hash tag and
// no two names share a key.
func (e *Engine) Key(feature, name string) string {
	return e.config.Prefix + feature + ":{" + tagEscaper.Replace(name) + "}"
}

// CheckName refuses text that is empty, longer than maxBytes, not UTF-8, or
// that holds a control character. Those are left free as separators.
func CheckName(what, name string, maxBytes int) error {
	switch {
	case name == "":
		return Invalidf("%s is empty", what)
	case len(name) > maxBytes:
		return Invalidf("%s is %d bytes long; the limit is %d", what, len(name), maxBytes)
	}
	var bits byte
	for i := range len(name) {
		if bits |= name[i]; name[i] < ' ' || name[i] == unicode.MaxASCII {
			return Invalidf("%s %q contains a control character", what, name)
		}
	}
	if bits >= utf8.RuneSelf && !utf8.ValidString(name) {
		return Invalidf("%s %q is not valid UTF-8", what, name)
	}
	return nil
}

const slotCount = 16384

// crcTable is for CRC-16/XMODEM, which go-redis does not export.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*0x1021
		}
		table[i] = crc
	}
	return table
}()

// Slot returns a key's Cluster hash slot.
func Slot(key string) int {
	if _, rest, opened := strings.Cut(key, "{"); opened {
		if tag, _, closed := strings.Cut(rest, "}"); closed && tag != "" {
			key = tag
		}
	}
	var crc uint16
	for i := range len(key) {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^key[i]]
	}
	return int(crc % slotCount)
}
