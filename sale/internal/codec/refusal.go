package codec

import (
	"slices"
	"strconv"
	"strings"
)

// Shortage is one item of a refusal for stock: see lua/model/rules.lua.
type Shortage struct {
	SKU string
	// Left is what the request could have had, and Needed what must be available for it to fit.
	Left, Needed int64
	// Kept is the part of Left that a hold has already, which the request would amend.
	Kept int64
}

const soldOut = "sold_out"

// DecodeSoldOut reads a refusal for stock.
func DecodeSoldOut(refusal string) (short []Shortage) {
	for parts := range slices.Chunk(strings.Split(refusal, "\t")[1:], 4) {
		if len(parts) == 4 {
			left, _ := strconv.ParseInt(parts[1], 10, 64)
			needed, _ := strconv.ParseInt(parts[2], 10, 64)
			kept, _ := strconv.ParseInt(parts[3], 10, 64)
			short = append(short, Shortage{SKU: parts[0], Left: left, Needed: needed, Kept: kept})
		}
	}
	return short
}

// EncodeSoldOut is the reverse.
func EncodeSoldOut(short []Shortage) string {
	parts := []string{soldOut}
	for _, s := range short {
		parts = append(parts, s.SKU, strconv.FormatInt(s.Left, 10), strconv.FormatInt(s.Needed, 10), strconv.FormatInt(s.Kept, 10))
	}
	return strings.Join(parts, "\t")
}
