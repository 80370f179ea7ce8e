package sale

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

// terms are a request's lines and amounts, each list sorted by name, with those of one name added up.
type terms struct {
	lines           []Line
	debits, credits []Amount
}

func bySKU(a, b Line) int       { return strings.Compare(a.SKU, b.SKU) }
func byBalance(a, b Amount) int { return strings.Compare(a.Balance, b.Balance) }

// newTerms checks a request's lists. The result may share memory with them, but leaves them as they are.
func newTerms(lines []Line, debits, credits []Amount) (terms, error) {
	if len(lines) > MaxLines {
		return terms{}, engine.Invalidf("there are %d lines; the limit is %d", len(lines), MaxLines)
	}
	for _, line := range lines {
		if err := cmp.Or(checkName("sku", line.SKU), checkRange("the quantity", line.Quantity, 1, maxQuantity)); err != nil {
			return terms{}, err
		}
	}
	if count := len(debits) + len(credits); count > MaxAmounts {
		return terms{}, engine.Invalidf("there are %d debits and credits; the limit is %d", count, MaxAmounts)
	}
	for _, amounts := range [][]Amount{debits, credits} {
		for _, amount := range amounts {
			if err := cmp.Or(checkBalanceName(amount.Balance), checkRange("the amount", amount.Amount, 1, maxAmount)); err != nil {
				return terms{}, err
			}
		}
	}
	addAmount := func(sum *Amount, more Amount) { sum.Amount += more.Amount }
	return terms{
		lines:   merged(lines, bySKU, func(sum *Line, more Line) { sum.Quantity += more.Quantity }),
		debits:  merged(debits, byBalance, addAmount),
		credits: merged(credits, byBalance, addAmount),
	}, nil
}

func checkBalanceName(name string) error {
	return engine.CheckName("the balance's name", name, journal.MaxBalanceName)
}

func merged[T any](entries []T, compare func(a, b T) int, add func(sum *T, more T)) []T {
	if len(entries) < 2 {
		return entries
	}
	sorted := slices.Clone(entries)
	slices.SortFunc(sorted, compare)
	sums := sorted[:1]
	for _, entry := range sorted[1:] {
		if last := &sums[len(sums)-1]; compare(*last, entry) == 0 {
			add(last, entry)
		} else {
			sums = append(sums, entry)
		}
	}
	return sums
}

func (t terms) empty() bool { return len(t.lines)+len(t.debits)+len(t.credits) == 0 }

// weight is the terms' share of a batch.
func (t terms) weight() int { return len(t.lines) + 2*(len(t.debits)+len(t.credits)) }

func (t terms) appendAmounts(text []byte) []byte {
	for _, debit := range t.debits {
		text = codec.AppendTally(text, codec.KindDebit, debit.Balance, debit.Amount)
	}
	for _, credit := range t.credits {
		text = codec.AppendTally(text, codec.KindCredit, credit.Balance, credit.Amount)
	}
	return text
}

// encode returns the terms as an order has them.
func (t terms) encode() string {
	text := codec.BeginTerms(make([]byte, 0, 128), len(t.lines))
	for _, line := range t.lines {
		text = codec.AppendLine(text, line.SKU, line.Quantity)
	}
	return string(t.appendAmounts(text))
}

// tally returns them as a refund has them.
func (t terms) tally() (text []byte) {
	for _, line := range t.lines {
		text = codec.AppendTally(text, codec.KindItem, line.SKU, line.Quantity)
	}
	return t.appendAmounts(text)
}

// options checks what a request has besides its terms. It returns their text, and the meta as it will be stored.
func (req *Request) options() (text string, meta json.RawMessage, err error) {
	if len(req.Meta) == 0 && len(req.Keys) == 0 && req.Hold == 0 {
		return "", nil, nil
	}
	if len(req.Keys) > MaxKeys {
		return "", nil, engine.Invalidf("there are %d keys; the limit is %d", len(req.Keys), MaxKeys)
	}
	for name, value := range req.Keys {
		if err := cmp.Or(checkShortName("a key's name", name), checkName("the key "+name, value)); err != nil {
			return "", nil, err
		}
	}
	meta, err = compactMeta(req.Meta)
	return codec.Options(string(meta), req.Keys, req.Hold.Milliseconds()), meta, cmp.Or(err, checkHold("hold", req.Hold))
}

func compactMeta(meta json.RawMessage) (json.RawMessage, error) {
	var compact bytes.Buffer
	err := json.Compact(&compact, meta)
	switch {
	case len(meta) == 0, compact.String() == "null":
		return nil, nil
	case err != nil || !utf8.Valid(meta) || compact.Bytes()[0] != '{':
		return nil, engine.Invalidf("meta must be a JSON object, in UTF-8")
	case compact.Len() > MaxMetaBytes:
		return nil, engine.Invalidf("meta is %d bytes long; the limit is %d", compact.Len(), MaxMetaBytes)
	}
	return compact.Bytes(), nil
}
