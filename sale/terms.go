package sale

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// The kinds of key in a tally: see lua/tally.lua.
const (
	kindItem      = 'i'
	kindRestocked = 'r'
	kindDebit     = 'd'
	kindCredit    = 'c'
	kindBalance   = 'b'
	kindSent      = 's'
	kindGot       = 'g'
)

type tallyEntry struct {
	kind   byte
	name   string
	amount int64
}

func appendTally(text []byte, kind byte, name string, amount int64) []byte {
	if len(text) > 0 {
		text = append(text, '\x1f')
	}
	text = strconv.AppendInt(text, amount, 10)
	return append(append(text, ':', kind), name...)
}

func tallyEntries(text string) iter.Seq[tallyEntry] {
	return func(yield func(tallyEntry) bool) {
		for part := range strings.SplitSeq(text, "\x1f") {
			amount, key, _ := strings.Cut(part, ":")
			if key != "" && !yield(tallyEntry{kind: key[0], name: key[1:], amount: number(amount)}) {
				return
			}
		}
	}
}

// formatTerms is the text by which a replay is told from a conflict, so its input must be in canonical form.
func formatTerms(terms Returned) string {
	text := make([]byte, 0, 128)
	for _, line := range terms.Lines {
		text = appendTally(text, kindItem, line.SKU, line.Quantity)
	}
	for _, line := range terms.Restocked {
		text = appendTally(text, kindRestocked, line.SKU, line.Quantity)
	}
	for _, debit := range terms.Debits {
		text = appendTally(text, kindDebit, debit.Balance, debit.Amount)
	}
	for _, credit := range terms.Credits {
		text = appendTally(text, kindCredit, credit.Balance, credit.Amount)
	}
	return string(text)
}

func parseTerms(text string) (terms Returned) {
	for entry := range tallyEntries(text) {
		switch entry.kind {
		case kindItem:
			terms.Lines = append(terms.Lines, Line{SKU: entry.name, Quantity: entry.amount})
		case kindRestocked:
			terms.Restocked = append(terms.Restocked, Line{SKU: entry.name, Quantity: entry.amount})
		case kindDebit:
			terms.Debits = append(terms.Debits, Amount{Balance: entry.name, Amount: entry.amount})
		case kindCredit:
			terms.Credits = append(terms.Credits, Amount{Balance: entry.name, Amount: entry.amount})
		}
	}
	// Refunds add to their tally in the order in which they come.
	slices.SortFunc(terms.Lines, bySKU)
	slices.SortFunc(terms.Restocked, bySKU)
	slices.SortFunc(terms.Debits, byBalance)
	slices.SortFunc(terms.Credits, byBalance)
	return terms
}

func bySKU(a, b Line) int       { return strings.Compare(a.SKU, b.SKU) }
func byBalance(a, b Amount) int { return strings.Compare(a.Balance, b.Balance) }

// canonicalTerms checks a request's terms, sorts them, and adds up those of one
// name. The result may share memory with the input, which it leaves as it is.
func canonicalTerms(lines []Line, debits, credits []Amount) (Returned, error) {
	if len(lines) > maxLines {
		return Returned{}, engine.Invalidf("there are %d lines; the limit is %d", len(lines), maxLines)
	}
	for _, line := range lines {
		if err := cmp.Or(checkName("sku", line.SKU), checkRange("the quantity", line.Quantity, 1, maxQuantity)); err != nil {
			return Returned{}, err
		}
	}
	if count := len(debits) + len(credits); count > maxAmounts {
		return Returned{}, engine.Invalidf("there are %d debits and credits; the limit is %d", count, maxAmounts)
	}
	for _, amounts := range [][]Amount{debits, credits} {
		for _, amount := range amounts {
			if err := cmp.Or(checkBalanceName(amount.Balance), checkRange("the amount", amount.Amount, 1, maxAmount)); err != nil {
				return Returned{}, err
			}
		}
	}
	addAmount := func(sum *Amount, more Amount) { sum.Amount += more.Amount }
	return Returned{
		Lines:   merged(lines, bySKU, func(sum *Line, more Line) { sum.Quantity += more.Quantity }),
		Debits:  merged(debits, byBalance, addAmount),
		Credits: merged(credits, byBalance, addAmount),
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
