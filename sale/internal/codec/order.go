package codec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// The states that Go's own logic turns on.
const (
	Held     = "held"
	Sold     = "sold"
	Expired  = "expired"
	Refunded = "refunded"
)

const stateLetters = "hscedrp"

var states = [...]string{Held, Sold, "cancelled", Expired, "refund_due", Refunded, "repaid"}

// StateOf returns the state that a record starts with, or "".
func StateOf(record string) string {
	if record != "" {
		if i := strings.IndexByte(stateLetters, record[0]); i >= 0 {
			return states[i]
		}
	}
	return ""
}

// IsState reports whether a name is one of an order's states.
func IsState(name string) bool { return slices.Contains(states[:], name) }

// DecodeOrder reads an order's record: see lua/model/orders.lua.
func DecodeOrder(buyer, record string) (order journal.Order, err error) {
	r := reader{rest: record}
	order.Buyer, order.State = buyer, StateOf(r.take(1))
	order.Revision, order.CreatedMS = r.unsigned(3), r.unsigned(6)
	if hold := r.unsigned(5); hold > 0 {
		order.ExpiresMS = order.CreatedMS + hold
	}
	order.ID = r.name()
	order.Lines, order.Amounts, err = decodeTerms(r.sized(2))
	if err == nil && r.more() {
		err = decodeDetails(&r).addTo(&order)
	}
	if err != nil || r.damaged || r.more() || order.State == "" {
		return journal.Order{}, fmt.Errorf("%w: an order of buyer %q is %.200q", ErrDamaged, buyer, record)
	}
	return order, nil
}

// EncodeOrder is the reverse of DecodeOrder.
func EncodeOrder(order *journal.Order) (string, error) {
	state := slices.Index(states[:], order.State)
	d, err := detailsOf(order)
	if state < 0 || err != nil {
		return "", fmt.Errorf("%w: the ledger's order %q of buyer %q", ErrDamaged, order.ID, order.Buyer)
	}
	w := append(make(writer, 0, 128), stateLetters[state]).number(3, order.Revision).number(6, order.CreatedMS)
	w = w.number(5, max(order.ExpiresMS-order.CreatedMS, 0)).name(order.ID).sized(2, encodeTerms(order))
	return string(w.text(d.encode())), nil
}

// details is the end of an order's record: see lua/model/details.lua.
type details struct {
	meta, keys               string
	askedHoldMS              int64
	refunded, uses, original string
	amendedFrom              int64
	payment, charges         string
	countedAtMS              int64
}

func decodeDetails(r *reader) details {
	return details{
		meta: r.sized(2), keys: r.sized(2), askedHoldMS: r.unsigned(5), refunded: r.sized(2), uses: r.sized(4),
		original: r.sized(2), amendedFrom: r.unsigned(3), payment: r.name(), charges: r.sized(4), countedAtMS: r.unsigned(6),
	}
}

func (d details) encode() string {
	if d == (details{}) {
		return ""
	}
	w := writer{}.sized(2, d.meta).sized(2, d.keys).number(5, d.askedHoldMS).sized(2, d.refunded).sized(4, d.uses)
	return string(w.sized(2, d.original).number(3, d.amendedFrom).name(d.payment).sized(4, d.charges).number(6, d.countedAtMS))
}

// Options is the text of what a request has besides its terms, which is "" for most.
func Options(meta string, keys map[string]string, holdMS int64) string {
	var pairs writer
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		pairs = pairs.name(name).name(keys[name])
	}
	return details{meta: meta, keys: string(pairs), askedHoldMS: holdMS}.encode()
}

// addTo gives the order the details that have columns, and keeps the others as Private.
func (d details) addTo(order *journal.Order) error {
	refunded := reader{rest: d.refunded}
	for entry := range refunded.tally() {
		if !AddRefunded(order, entry) {
			return ErrDamaged
		}
	}
	uses := reader{rest: d.uses}
	for uses.more() {
		order.Uses = append(order.Uses, journal.Use{
			SKU: strings.TrimPrefix(uses.name(), PrefixItem), Used: strings.TrimPrefix(uses.name(), PrefixItem), Quantity: uses.signed(7),
		})
	}
	slices.SortFunc(order.Uses, func(a, b journal.Use) int {
		return cmp.Or(strings.Compare(a.SKU, b.SKU), strings.Compare(a.Used, b.Used))
	})
	order.Meta, order.PaymentID = d.meta, d.payment
	d.meta, d.payment, d.refunded, d.uses = "", "", "", ""
	order.Private = d.encode()
	return cmp.Or(refunded.err(), uses.err())
}

// AddRefunded enters one entry of the tally of an order's refunds, and reports whether the order has that line or amount.
func AddRefunded(order *journal.Order, entry TallyEntry) bool {
	for i := range order.Lines {
		if line := &order.Lines[i]; line.SKU == entry.Name && entry.Kind == KindItem {
			line.Refunded = entry.Amount
			return true
		} else if line.SKU == entry.Name && entry.Kind == KindRestocked {
			line.Restocked = entry.Amount
			return true
		}
	}
	for i := range order.Amounts {
		if amount := &order.Amounts[i]; amount.Balance == entry.Name && entry.Kind == amountKind(*amount) {
			amount.Refunded = entry.Amount
			return true
		}
	}
	return false
}

func detailsOf(order *journal.Order) (d details, err error) {
	if order.Private != "" {
		r := reader{rest: order.Private}
		d = decodeDetails(&r)
		err = r.err()
	}
	var refunded, uses writer
	add := func(kind byte, name string, amount int64) {
		if amount != 0 {
			refunded = AppendTally(refunded, kind, name, amount)
		}
	}
	for _, line := range order.Lines {
		add(KindItem, line.SKU, line.Refunded)
		add(KindRestocked, line.SKU, line.Restocked)
	}
	for _, amount := range order.Amounts {
		add(amountKind(amount), amount.Balance, amount.Refunded)
	}
	for _, use := range order.Uses {
		uses = uses.name(PrefixItem+use.SKU).name(PrefixItem+use.Used).number(7, use.Quantity)
	}
	d.meta, d.payment, d.refunded, d.uses = order.Meta, order.PaymentID, string(refunded), string(uses)
	return d, err
}
