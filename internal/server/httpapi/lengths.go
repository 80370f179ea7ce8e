package httpapi

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
)

// maxEntries bounds every list and map of every body, by its field's name.
// The numbers are the features' own limits.
var maxEntries = map[string]int64{
	"items":     sale.MaxListed,
	"skus":      sale.MaxListed,
	"uses":      sale.MaxUses,
	"limits":    sale.MaxLimits,
	"lines":     sale.MaxLines,
	"debits":    sale.MaxAmounts,
	"credits":   sale.MaxAmounts,
	"keys":      sale.MaxKeys,
	"also":      lock.MaxNames - 1,
	"rules":     limit.MaxRules,
	"rule_keys": limit.MaxRules,
	"calls":     maxBatchCalls,
}

// maxTextBytes bounds any name or value, which an error might quote.
const maxTextBytes = smallBody

// checkLengths refuses a long text, and a list or map at its first entry too
// many. It builds nothing: decoded, the three bytes of "{}," can take a hundred.
// Other faults are left to the decoder, which stops no later than this does.
func checkLengths(body []byte, of reflect.Type) error {
	var (
		decoder = jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true))
		limits  = []int64{0} // of each open list or object; zero for none
		field   string       // whose value comes next
	)
	for {
		start := decoder.InputOffset()
		token, err := decoder.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // The end, or a fault that the decoder explains.
		}
		mayBeLong := decoder.InputOffset()-start > maxTextBytes // or it follows much white space
		if mayBeLong && len(token.String()) > maxTextBytes {
			if field == "" {
				return malformed(fmt.Sprintf("the text after byte %d is longer than %d bytes", start, maxTextBytes))
			}
			return badField(fieldName(decoder.StackPointer()), "is longer than %d bytes", maxTextBytes)
		}
		switch token.Kind() {
		case '[', '{':
			limits = append(limits, maxEntries[field])
			field = ""
			continue
		case ']', '}':
			limits = limits[:len(limits)-1]
		}

		field = ""
		kind, entries := decoder.StackIndex(decoder.StackDepth())
		if kind == '{' {
			if entries%2 == 1 { // names and values are counted apart
				field = token.String()
			}
			entries /= 2
		}
		if decoder.StackDepth() == 1 && isKeptAsText(of, field) {
			_ = decoder.SkipValue()
			field = ""
		}
		if allowed := limits[len(limits)-1]; allowed > 0 && entries > allowed {
			return badField(fieldName(decoder.StackPointer().Parent()), "has more than %d entries", allowed)
		}
	}
}

// isKeptAsText reports whether a field of a body is not decoded, as an order's meta is not. The names in it are the caller's own.
func isKeptAsText(body reflect.Type, field string) bool {
	for f := range body.Fields() {
		if f.Type == reflect.TypeFor[jsontext.Value]() && jsonName(f) == field {
			return true
		}
	}
	return false
}
