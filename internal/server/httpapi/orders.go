package httpapi

import (
	"context"
	"encoding/json"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/stockade-go/stockade/sale"
)

type orderKey struct {
	Buyer string `json:"buyer"`
	ID    string `json:"id"`
}

type orderRequest struct {
	Buyer   string            `json:"buyer"`
	ID      string            `json:"id" doc:"Yours to choose, and unique for the buyer."`
	Lines   []sale.Line       `json:"lines,omitempty" doc:"An order needs lines or amounts."`
	Debits  []sale.Amount     `json:"debits,omitempty" doc:"Taken with the stock."`
	Credits []sale.Amount     `json:"credits,omitempty" doc:"Given when the order is sold."`
	Meta    jsontext.Value    `json:"meta,omitempty" doc:"A JSON object of up to 4 KiB. It comes back in the order and its events."`
	Keys    map[string]string `json:"keys,omitempty" doc:"What the sale's limits count by, such as a card."`
	Hold    duration          `json:"hold,omitempty" example:"5m" doc:"In place of the sale's hold."`
}

func (in *orderRequest) request() sale.Request {
	request := sale.Request{
		Buyer: in.Buyer, ID: in.ID, Lines: in.Lines, Debits: in.Debits, Credits: in.Credits, Keys: in.Keys, Hold: time.Duration(in.Hold),
	}
	if in.Meta.Kind() != 'n' { // null is how many languages write a field that is not set
		request.Meta = json.RawMessage(in.Meta)
	}
	return request
}

type extendRequest struct {
	Buyer string   `json:"buyer"`
	ID    string   `json:"id"`
	Hold  duration `json:"hold" example:"30m" doc:"The whole hold, from the order's creation, so that it is safe to repeat."`
}

type amendRequest struct {
	Buyer    string        `json:"buyer"`
	ID       string        `json:"id"`
	Revision int64         `json:"revision" doc:"The order's, as you last saw it."`
	Lines    []sale.Line   `json:"lines,omitempty"`
	Debits   []sale.Amount `json:"debits,omitempty"`
	Credits  []sale.Amount `json:"credits,omitempty"`
}

type ordersQuery struct {
	Buyer     string     `json:"buyer,omitempty"`
	State     sale.State `json:"state,omitempty"`
	Cursor    string     `json:"cursor,omitempty" doc:"The previous page's next."`
	Limit     int        `json:"limit,omitempty" doc:"500 by default, and at most 10,000."`
	FromRedis bool       `json:"from_redis,omitempty" doc:"Read Redis, in no order, even if the sale has a ledger. It takes no buyer or state."`
}

type history struct {
	Events []sale.Event `json:"events"`
}

type buyerQuery struct {
	Buyer string `json:"buyer"`
}

type balances struct {
	Balances []sale.Amount `json:"balances" doc:"One that is not listed is zero."`
}

func (s *Server) addOrderRoutes() {
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders", name: "order", role: application,
		summary: "Place an order. Repeating it with the same buyer and id is safe",
	}, func(ctx context.Context, name string, in *orderRequest) (sale.Order, error) {
		return s.sales.Order(ctx, name, in.request())
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders/confirm", name: "confirm", role: application,
		summary: "Sell a held order, and record the payment's id if there is one",
	}, func(ctx context.Context, name string, in *sale.Payment) (sale.Order, error) {
		return s.sales.ConfirmPayment(ctx, name, *in)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders/extend", name: "extend", role: application,
		summary: "Lengthen a held order's hold, up to the sale's max_hold",
	}, func(ctx context.Context, name string, in *extendRequest) (sale.Order, error) {
		return s.sales.Extend(ctx, name, in.Buyer, in.ID, time.Duration(in.Hold))
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders/amend", name: "amend", role: application,
		summary: "Replace a held order's lines and amounts. If the new ones do not fit, the old hold stands",
	}, func(ctx context.Context, name string, in *amendRequest) (sale.Order, error) {
		return s.sales.Amend(ctx, name, sale.Amendment(*in))
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders/repaid", name: "mark_repaid", role: application,
		summary: "Record that the payment of a refund_due order has been returned",
	}, func(ctx context.Context, name string, in *orderKey) (sale.Order, error) {
		return s.sales.MarkRepaid(ctx, name, in.Buyer, in.ID)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders/cancel", name: "cancel", role: application,
		summary: "Cancel a held order, or block one that has not arrived",
	}, func(ctx context.Context, name string, in *orderKey) (sale.Order, error) {
		return s.sales.Cancel(ctx, name, in.Buyer, in.ID)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders/refund", name: "refund", role: application,
		summary: "Refund the given lines and amounts of a sold order, or with all set to true all that remains",
	}, func(ctx context.Context, name string, in *sale.Refund) (sale.Order, error) {
		return s.sales.Refund(ctx, name, *in)
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/orders/lookup", name: "lookup_order", role: application,
		summary: "Read an order",
	}, func(ctx context.Context, name string, in *orderKey) (sale.Order, error) {
		return s.sales.Lookup(ctx, name, in.Buyer, in.ID)
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/orders/history", name: "order_history", role: application,
		summary: "Read an order's events from the ledger, oldest first",
	}, func(ctx context.Context, name string, in *orderKey) (history, error) {
		events, err := s.sales.History(ctx, name, in.Buyer, in.ID)
		return history{Events: events}, err
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/orders", name: "list_orders", role: application,
		summary: "Page through a sale's orders, or those of a buyer or in a state",
	}, func(ctx context.Context, name string, in *ordersQuery) (sale.OrderPage, error) {
		page := sale.Page{Cursor: in.Cursor, Limit: in.Limit}
		switch {
		case !in.FromRedis:
			return s.sales.FindOrders(ctx, name, sale.OrderQuery{Buyer: in.Buyer, State: in.State, Page: page})
		case in.Buyer != "" || in.State != "":
			return sale.OrderPage{}, badField("from_redis", "cannot go with buyer or state")
		}
		return s.sales.ScanOrders(ctx, name, page)
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/balances", name: "balances", role: application,
		summary: "Read a buyer's balances",
	}, func(ctx context.Context, name string, in *buyerQuery) (balances, error) {
		amounts, err := s.sales.Balances(ctx, name, in.Buyer)
		return balances{Balances: amounts}, err
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/balances/grant", name: "grant", role: admin,
		summary: "Add to a buyer's balance, or withdraw from it",
	}, func(ctx context.Context, name string, in *sale.Grant) (sale.Granted, error) {
		return s.sales.Grant(ctx, name, *in)
	})
}
