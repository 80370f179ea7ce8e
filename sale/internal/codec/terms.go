package codec

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// The kinds of key in a tally: see lua/model/tally.lua.
const (
	KindItem      = 1
	KindRestocked = 'r'
	KindDebit     = 'd'
	KindCredit    = 'c'
	KindBalance   = 'b'
	KindSent      = 's'
	KindGot       = 'g'
)

// TallyEntry is one amount of a tally.
type TallyEntry struct {
	Kind   byte
	Name   string
	Amount int64
}

// AppendTally adds an entry to a tally.
func AppendTally(tally []byte, kind byte, name string, amount int64) []byte {
	return writer(append(tally, kind)).name(name).number(7, amount)
}

// tally yields the entries from here to the end.
func (r *reader) tally() iter.Seq[TallyEntry] {
	return func(yield func(TallyEntry) bool) {
		for r.more() {
			entry := TallyEntry{Kind: byte(r.unsigned(1)), Name: r.name(), Amount: r.signed(7)}
			if r.damaged || !yield(entry) {
				return
			}
		}
	}
}

// DecodeTally reads a whole tally.
func DecodeTally(text string) ([]TallyEntry, error) {
	r := reader{rest: text}
	entries := slices.Collect(r.tally())
	return entries, r.err()
}

// DecodeBalances reads a buyer's balances, and sorts them by name.
func DecodeBalances(buyer, record string) ([]journal.Balance, error) {
	var balances []journal.Balance
	r := reader{rest: record}
	for entry := range r.tally() {
		balances = append(balances, journal.Balance{Buyer: buyer, Name: entry.Name, Amount: entry.Amount})
	}
	slices.SortFunc(balances, func(a, b journal.Balance) int { return strings.Compare(a.Name, b.Name) })
	return balances, r.err()
}

// Transfers is the units of one item that a shard has ever sent to and got from each other shard.
type Transfers struct {
	Sent, Got map[int]int64
}

// DecodeTransfers reads a shard's transfers of an item.
func DecodeTransfers(record string) (Transfers, error) {
	if record == "" {
		return Transfers{}, nil
	}
	transfers, r := Transfers{Sent: map[int]int64{}, Got: map[int]int64{}}, reader{rest: record}
	for entry := range r.tally() {
		other, err := strconv.Atoi(entry.Name)
		switch {
		case err != nil || other < 0 || other >= MaxShards:
			return Transfers{}, ErrDamaged
		case entry.Kind == KindSent:
			transfers.Sent[other] = entry.Amount
		default:
			transfers.Got[other] = entry.Amount
		}
	}
	return transfers, r.err()
}

// BeginTerms starts the terms of an order with so many lines: see lua/model/terms.lua. AppendLine adds
// each of those, by SKU, and AppendTally the debits and then the credits, by name. That order
// makes equal terms equal text, which is how a replay is told from a conflict.
func BeginTerms(terms []byte, lines int) []byte { return append(terms, byte(lines)) }

// AppendLine adds a line to terms.
func AppendLine(terms []byte, sku string, quantity int64) []byte {
	return writer(append(terms, KindItem)).name(sku).number(5, quantity)
}

func amountKind(amount journal.Amount) byte {
	if amount.Credit {
		return KindCredit
	}
	return KindDebit
}

func encodeTerms(order *journal.Order) string {
	terms := BeginTerms(make([]byte, 0, 96), len(order.Lines))
	for _, line := range order.Lines {
		terms = AppendLine(terms, line.SKU, line.Quantity)
	}
	for _, amount := range order.Amounts {
		terms = AppendTally(terms, amountKind(amount), amount.Balance, amount.Amount)
	}
	return string(terms)
}

func decodeTerms(text string) (lines []journal.Line, amounts []journal.Amount, err error) {
	r := reader{rest: text}
	if count := r.unsigned(1); count > 0 {
		lines = make([]journal.Line, count)
	}
	for i := range lines {
		r.take(1)
		lines[i] = journal.Line{SKU: r.name(), Quantity: r.unsigned(5)}
	}
	for entry := range r.tally() {
		amounts = append(amounts, journal.Amount{Credit: entry.Kind == KindCredit, Balance: entry.Name, Amount: entry.Amount})
	}
	return lines, amounts, r.err()
}

// RefundRequest is the text of a refund, whose tally is in the order of terms: see lua/operations/refund.lua.
func RefundRequest(restock, all bool, tally []byte) string {
	return string(append(writer{}.flag(restock).flag(all), tally...))
}

// RefundReceipt is what is kept of a refund: its request, and a tally of what it gave back.
func RefundReceipt(request string, given []byte) string {
	return string(append(writer{}.sized(2, request), given...))
}

// SortTally puts a tally in the order of terms.
func SortTally(entries []TallyEntry) {
	const kinds = "\x01rdc"
	slices.SortFunc(entries, func(a, b TallyEntry) int {
		return cmp.Or(strings.IndexByte(kinds, a.Kind)-strings.IndexByte(kinds, b.Kind), strings.Compare(a.Name, b.Name))
	})
}
