package salecsv

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"

	"github.com/stockade-go/stockade/sale"
)

// OrderWriter returns a function that writes pages of orders, with a row for each line. It leaves errors to w, which must keep the first.
func OrderWriter(w io.Writer, withBOM bool) func([]sale.Order) {
	if withBOM {
		fmt.Fprint(w, byteOrderMark)
	}
	rows := csv.NewWriter(w)
	heading := []string{"buyer", "id", "state", "created_at", "expires_at", "sku", "quantity", "refunded", "debits", "credits", "payment_id", "meta"}
	return func(orders []sale.Order) {
		if heading != nil { // only once the sale has proved readable
			_ = rows.Write(heading)
			heading = nil
		}
		for _, o := range orders {
			debits, credits := inert(AmountsText(o.Debits)), inert(AmountsText(o.Credits))
			if len(o.Lines) == 0 {
				o.Lines = []sale.Line{{}}
			}
			// A semicolon can stand only in a string of the JSON, where this is the same character but starts no cell.
			meta := strings.ReplaceAll(string(o.Meta), ";", `\u003b`)
			for _, line := range o.Lines {
				_ = rows.Write([]string{
					inert(o.Buyer), inert(o.ID), string(o.State), timeCell(o.CreatedAt), timeCell(o.ExpiresAt), inert(line.SKU),
					numberCell(line.Quantity), numberCell(RefundedUnits(o, line.SKU)), debits, credits, inert(o.PaymentID), meta,
				})
				debits, credits = "", "" // they belong to the order, and must not count twice
			}
		}
		rows.Flush()
	}
}

// RefundedUnits returns how many units of an item have been refunded.
func RefundedUnits(o sale.Order, sku string) int64 {
	if o.Refunded != nil {
		for _, line := range o.Refunded.Lines {
			if line.SKU == sku {
				return line.Quantity
			}
		}
	}
	return 0
}

// AmountsText returns amounts as in "points:5 wallet:300".
func AmountsText(amounts []sale.Amount) string {
	parts := make([]string, len(amounts))
	for i, amount := range amounts {
		parts[i] = fmt.Sprintf("%s:%d", amount.Balance, amount.Amount)
	}
	return strings.Join(parts, " ")
}
