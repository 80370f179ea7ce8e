package httpapi

import (
	"context"

	"github.com/stockade-go/stockade/sale"
)

type orderKey struct {
	Buyer string `json:"buyer"`
	ID    string `json:"id"`
}

type pageQuery struct {
	Cursor string `json:"cursor,omitempty" doc:"The previous page's next."`
	Limit  int    `json:"limit,omitempty" doc:"500 by default, and at most 10,000."`
}

type ordersQuery struct {
	Cursor    string `json:"cursor,omitempty" doc:"The previous page's next."`
	Limit     int    `json:"limit,omitempty" doc:"500 by default, and at most 10,000."`
	FromRedis bool   `json:"from_redis,omitempty" doc:"Read Redis, in no order, even if the sale has a ledger."`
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
	}, func(ctx context.Context, name string, in *sale.Request) (sale.Order, error) {
		return s.sales.Order(ctx, name, *in)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/orders/confirm", name: "confirm", role: application,
		summary: "Sell a held order",
	}, func(ctx context.Context, name string, in *orderKey) (sale.Order, error) {
		return s.sales.Confirm(ctx, name, in.Buyer, in.ID)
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
		summary: "Page through a sale's orders",
	}, func(ctx context.Context, name string, in *ordersQuery) (sale.OrderPage, error) {
		page := sale.Page{Cursor: in.Cursor, Limit: in.Limit}
		if in.FromRedis {
			return s.sales.ScanOrders(ctx, name, page)
		}
		return s.sales.Orders(ctx, name, page)
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/events", name: "events", role: application,
		summary: "Follow the feed of a sale's committed events",
	}, func(ctx context.Context, name string, in *pageQuery) (sale.EventPage, error) {
		return s.sales.Events(ctx, name, sale.Page(*in))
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
