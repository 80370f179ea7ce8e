package httpapi

import (
	"context"
	"fmt"

	"github.com/stockade-go/stockade/sale"
)

type itemsQuery struct {
	SKUs     []string `json:"sku,omitempty" doc:"Repeat it for several. They come in that order, delisted ones too; unknown ones are left out."`
	Prefix   string   `json:"prefix,omitempty" doc:"In place of sku: page through the SKUs that start with this."`
	Delisted bool     `json:"delisted,omitempty" doc:"Include delisted items in the pages."`
	Cursor   string   `json:"cursor,omitempty" doc:"The previous page's next."`
	Limit    int      `json:"limit,omitempty" doc:"500 by default, and at most 10,000."`
}

type setItemsRequest struct {
	Items []itemSpec `json:"items"`
}

type delistRequest struct {
	SKUs []string `json:"skus"`
}

// OnHand is a pointer in both, as a missing count must not empty a shelf.
type (
	countRequest struct {
		ID     string `json:"id" doc:"Unique among the sale's counts. It makes the count safe to repeat."`
		SKU    string `json:"sku"`
		OnHand *int64 `json:"on_hand" nullable:"false" doc:"The units that are available or held."`
	}
	itemCount struct {
		SKU    string `json:"sku"`
		OnHand *int64 `json:"on_hand" nullable:"false"`
	}
)

type countAllRequest struct {
	ID    string      `json:"id" doc:"Unique among the sale's counts. It makes the count safe to repeat."`
	Items []itemCount `json:"items"`
}

type countedAll struct {
	Replayed bool `json:"replayed"`
}

func (s *Server) addItemRoutes() {
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/items", name: "list_items", role: application,
		summary: "Read some items by their SKUs, or page through them",
	}, s.listItems)
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/items", name: "set_items", role: admin, logged: true, maxBody: maxSaleBody,
		summary: "Add or change these items, and leave the others alone. Repeating it changes nothing",
	}, func(ctx context.Context, name string, in *setItemsRequest) (nothing, error) {
		items, err := declaredItems(in.Items)
		if err != nil {
			return nothing{}, err
		}
		return nothing{}, s.sales.SetItems(ctx, name, items)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/items/delist", name: "delist_items", role: admin, logged: true, maxBody: maxSaleBody,
		summary: "Take items off sale. Their orders go on, and they keep their stock",
	}, func(ctx context.Context, name string, in *delistRequest) (nothing, error) {
		return nothing{}, s.sales.Delist(ctx, name, in.SKUs)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/restock", name: "restock", role: admin, logged: true,
		summary: "Add to an item's stock, or take available units off sale",
	}, func(ctx context.Context, name string, in *sale.Restock) (sale.Restocked, error) {
		return s.sales.Restock(ctx, name, *in)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/count", name: "count", role: admin, logged: true,
		summary: "Set what is on hand of an item, as a warehouse reports it",
	}, func(ctx context.Context, name string, in *countRequest) (sale.Counted, error) {
		if in.OnHand == nil {
			return sale.Counted{}, badField("on_hand", "is missing")
		}
		return s.sales.Count(ctx, name, sale.Count{ID: in.ID, SKU: in.SKU, OnHand: *in.OnHand})
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/items/count", name: "count_items", role: admin, logged: true, maxBody: maxSaleBody,
		summary: "Set what is on hand of many items, under one id",
	}, s.countItems)
}

func (s *Server) listItems(ctx context.Context, name string, in *itemsQuery) (sale.ItemPage, error) {
	return s.sales.Items(ctx, name, sale.ItemQuery{
		SKUs: in.SKUs, Prefix: in.Prefix, Delisted: in.Delisted, Page: sale.Page{Cursor: in.Cursor, Limit: in.Limit},
	})
}

func (s *Server) countItems(ctx context.Context, name string, in *countAllRequest) (countedAll, error) {
	onHand := make([]sale.Line, len(in.Items))
	for i, item := range in.Items {
		if item.OnHand == nil {
			return countedAll{}, badField(fmt.Sprintf("items[%d].on_hand", i), "is missing")
		}
		onHand[i] = sale.Line{SKU: item.SKU, Quantity: *item.OnHand}
	}
	replayed, err := s.sales.CountAll(ctx, name, in.ID, onHand)
	return countedAll{Replayed: replayed}, err
}
