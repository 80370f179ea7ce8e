package sale

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
)

// formatVersion is the first part of every shard's identity.
const formatVersion = "1"

// The fields of a shard's hash that Go reads. The Lua modules describe them.
const (
	fieldRules      = "\trules"
	fieldSKUs       = "\tskus"
	prefixItem      = "\ti:"
	prefixTransfers = "\tt:"
	prefixBalances  = "\tb:"
	prefixRestock   = "\tr:"
	prefixGrant     = "\tg:"
	prefixRefund    = "\tf:"
)

// number reads a number that a script wrote.
func number(text string) int64 {
	if text == "" {
		return 0
	}
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}

func decimal[N int | int64](value N) string { return strconv.FormatInt(int64(value), 10) }

// parts splits a record at its commas, and is empty past its end.
func parts(record string) (split [10]string) {
	for i := range split {
		split[i], record, _ = strings.Cut(record, ",")
	}
	return split
}

func milliseconds(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMilli()
}

func timeOf(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

const stateLetters = "hscedr"

var states = [...]State{Held, Sold, Cancelled, Expired, RefundDue, Refunded}

// stateOf returns the state that a record starts with, or "".
func stateOf(record string) State {
	if record != "" {
		if i := strings.IndexByte(stateLetters, record[0]); i >= 0 {
			return states[i]
		}
	}
	return ""
}

// parseOrder reads an order's field and record: see lua/orders.lua.
func parseOrder(field, record string) (Order, error) {
	head, rest, _ := strings.Cut(record, "\t")
	bought, rest, _ := strings.Cut(rest, "\t")
	refunded, firstID, complete := strings.Cut(rest, "\t")
	buyer, laterID, _ := strings.Cut(field, "\t")
	if !complete || stateOf(head) == "" {
		return Order{}, fmt.Errorf("the order %q has the malformed record %q", field, record)
	}
	numbers, terms := parts(head[1:]), parseTerms(bought)
	order := Order{
		Buyer: buyer, ID: firstID, State: stateOf(head), Revision: number(numbers[0]),
		Lines: terms.Lines, Debits: terms.Debits, Credits: terms.Credits,
	}
	if firstID == "" {
		order.ID = laterID
	}
	order.setTimes(number(numbers[1]), number(numbers[2]))
	if refunded != "" {
		order.Refunded = new(parseTerms(refunded))
	}
	return order, nil
}

func (o *Order) setTimes(createdMS, holdMS int64) {
	o.CreatedAt = timeOf(createdMS)
	if holdMS > 0 {
		o.ExpiresAt = timeOf(createdMS + holdMS)
	}
}

// formatOrder returns an order's record without its id.
func formatOrder(o *Order) string {
	text := make([]byte, 0, 128)
	for i, state := range states {
		if state == o.State {
			text = append(text, stateLetters[i])
		}
	}
	var hold int64
	if !o.ExpiresAt.IsZero() {
		hold = o.ExpiresAt.Sub(o.CreatedAt).Milliseconds()
	}
	text = append(strconv.AppendInt(text, o.Revision, 10), ',')
	text = append(strconv.AppendInt(text, o.CreatedAt.UnixMilli(), 10), ',')
	text = append(strconv.AppendInt(text, hold, 10), '\t')
	text = append(append(text, formatTerms(Returned{Lines: o.Lines, Debits: o.Debits, Credits: o.Credits})...), '\t')
	if o.Refunded != nil {
		text = append(text, formatTerms(*o.Refunded)...)
	}
	return string(append(text, '\t'))
}

// parseItem reads a shard's record of an item: see lua/items.lua.
func parseItem(sku, record string) (item Item, listed bool) {
	p := parts(record)
	return Item{
		SKU: sku, Available: number(p[0]), Held: number(p[1]), Sold: number(p[2]),
		PerBuyer: number(p[4]), StartsAt: timeOf(number(p[5])), EndsAt: timeOf(number(p[6])),
		Stock: number(p[7]) + number(p[8]), Restocked: number(p[8]),
	}, p[3] == "1"
}

func parseCounts(sku, record string) journal.Item {
	item, _ := parseItem(sku, record)
	return journal.Item{SKU: sku, Stock: item.Stock, Available: item.Available, Held: item.Held, Sold: item.Sold}
}

// appendItem adds the arguments that declare an item: see lua/stock.lua.
func appendItem(args []string, item ItemSpec) []string {
	rules := fmt.Sprintf("%d,%d,%d", item.PerBuyer, milliseconds(item.StartsAt), milliseconds(item.EndsAt))
	return append(args, item.SKU, rules, decimal(item.Stock))
}

// rules is a shard's record of the sale's rules: see lua/sale.lua.
type rules struct {
	sale                  Sale // without what the identity and the items hold
	version, itemsVersion int64
	cause                 EventKind
}

func parseRules(record string) rules {
	p := parts(record)
	return rules{
		version: number(p[0]), itemsVersion: number(p[1]), cause: EventKind(p[8]),
		sale: Sale{
			Paused: p[2] == "1", StartsAt: timeOf(number(p[3])), EndsAt: timeOf(number(p[4])),
			PerBuyer: number(p[5]), Hold: time.Duration(number(p[6])) * time.Millisecond, MaxBacklog: number(p[7]),
		},
	}
}

func formatSettings(spec Spec) string {
	return fmt.Sprintf("%d,%d,%d,%d,%d",
		milliseconds(spec.StartsAt), milliseconds(spec.EndsAt), spec.PerBuyer, spec.Hold.Milliseconds(), spec.MaxBacklog)
}
