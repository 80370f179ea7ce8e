package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/sale"
)

// Sales on inputs other than a flash sale's.
func init() {
	equal := scriptPeers("equal script", equalSaleScript, orderOnEqual)
	for _, b := range []benchmark{
		{name: "sale-order-uuid", ours: withLongIDs().contender()},
		{name: "sale-order-one-of-10k-items", ours: withOneHotItem().contender()},
		{name: "sale-order-100-items", ours: withCarts(100, 1).contender(), peers: equalOver(100, 1)},
		{name: "sale-order-10k-items", ours: withCarts(10_000, 1).contender(), peers: equalOver(10_000, 1)},
		{name: "sale-order-cart-20", ours: withCarts(1000, 20).contender()},
		{name: "sale-order-one-buyer", ours: withOneBuyer().contender()},
		{name: "sale-order-balances", ours: withBalances().contender()},
		{name: "sale-order-1000-sales", ours: contender{setup: orderInManySales}, peers: equalOver(1000, 1000)},
		{name: "sale-order-deadline", ours: contender{setup: orderWithDeadline}},
		{name: "sale-confirm", ours: afterOrders(benchHold, sale.Sold, confirmOrder)},
		{name: "sale-cancel", ours: afterOrders(benchHold, sale.Cancelled, cancelOrder)},
		{name: "sale-refund", ours: afterOrders(0, sale.Refunded, refundOrder)},
		{name: "fcall-sale-order", ours: contender{setup: orderByFCALL}, peers: equal[1:2]},
	} {
		b.extended = true
		register(b)
	}
}

// uuidOf spells a number as a UUID that looks random.
func uuidOf(seq int64) string {
	high, low := uint64(seq)*0x9e3779b97f4a7c15, uint64(seq)*0xc2b2ae3d27d4eb4f
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", high>>32, high>>16&0xffff, high&0xffff, low>>48, low&(1<<48-1))
}

func withLongIDs() saleWork {
	work := flashSale()
	work.request = func(seq int64) sale.Request {
		return sale.Request{Buyer: "买家" + strconv.FormatInt(seq, 10), ID: uuidOf(seq), Lines: onePhone}
	}
	return work
}

// withCarts spreads orders of so many lines over a catalogue.
func withCarts(items, lines int) saleWork {
	work := flashSale()
	work.spec.Items = make([]sale.ItemSpec, items)
	for i := range work.spec.Items {
		work.spec.Items[i] = sale.ItemSpec{SKU: "sku-" + strconv.Itoa(i), Stock: plentyOfStock, PerBuyer: 1}
	}
	work.request = func(seq int64) sale.Request {
		cart := make([]sale.Line, lines)
		for i := range cart {
			cart[i] = sale.Line{SKU: work.spec.Items[(int(seq)*7919+i*37)%items].SKU, Quantity: 1}
		}
		return sale.Request{Buyer: buyerName(seq), ID: orderName(seq), Lines: cart}
	}
	return work
}

func withOneHotItem() saleWork {
	work := flashSale()
	work.spec.Items = append(work.spec.Items, withCarts(9999, 1).spec.Items...)
	return work
}

// withOneBuyer has one buyer who already has 100,000 orders.
func withOneBuyer() saleWork {
	work := flashSale()
	work.spec.Items[0].PerBuyer = plentyOfStock
	work.request = func(seq int64) sale.Request { return sale.Request{Buyer: "u", ID: orderName(seq), Lines: onePhone} }
	return work.after(100_000)
}

// after has the sale start with so many orders.
func (w saleWork) after(orders int64) saleWork {
	w.prepare = func(ctx context.Context, sales *sale.Sales) (int64, error) {
		return orders, forEachOrder(ctx, orders, defaultCallers, func(ctx context.Context, seq int64) (bool, error) {
			order, err := sales.Order(ctx, benchSale, w.request(-1-seq))
			return !order.Replayed, err
		})
	}
	return w
}

func withBalances() saleWork {
	const buyers = 20_000
	work := flashSale()
	work.spec.Hold, work.spec.Items[0].PerBuyer = 0, 0
	debits, credits := []sale.Amount{{Balance: "wallet", Amount: 700}}, []sale.Amount{{Balance: "points", Amount: 7}}
	work.request = func(seq int64) sale.Request {
		return sale.Request{Buyer: buyerName(seq % buyers), ID: orderName(seq), Lines: onePhone, Debits: debits, Credits: credits}
	}
	work.prepare = func(ctx context.Context, sales *sale.Sales) (int64, error) {
		return 0, forEachOrder(ctx, buyers, defaultCallers, func(ctx context.Context, seq int64) (bool, error) {
			granted, err := sales.Grant(ctx, benchSale, sale.Grant{Buyer: buyerName(seq), ID: "top-up", Balance: "wallet", Amount: 1e12})
			return !granted.Replayed, err
		})
	}
	return work
}

func orderInManySales(ctx context.Context, e *env) (trial, error) {
	work := flashSale()
	sales, _, err := work.open(ctx, e)
	names := make([]string, 1000)
	for i := 0; i < len(names) && err == nil; i++ {
		names[i] = "sale " + strconv.Itoa(i)
		work.spec.Name = names[i]
		_, err = sales.Apply(ctx, work.spec)
	}
	return trial{
		call: func(ctx context.Context, _ int, seq int64) (bool, error) {
			order, err := sales.Order(ctx, names[scatter(seq, len(names))], work.request(seq))
			return !order.Replayed, err
		},
		check: func(ctx context.Context, counted int64) error {
			for _, name := range names {
				current, err := sales.Get(ctx, name)
				if err != nil {
					return err
				}
				counted -= current.Items[0].Held
			}
			if counted != 0 {
				return fmt.Errorf("the sales hold %d units too few", counted)
			}
			return nil
		},
	}, err
}

// equalOver spreads the equal script's orders over items, which belong to so many sales.
func equalOver(items, sales int) []contender {
	return scriptPeers("equal script", equalSaleScript, func(ctx context.Context, e *env, run scriptFunc) (trial, error) {
		rdb, hold := e.defaultClient(), strconv.FormatInt(benchHold.Milliseconds(), 10)
		keys, stocks := make([][]string, items), map[string]any{}
		for i := range keys {
			item, itsSale := "item:"+strconv.Itoa(i), "sale:"+strconv.Itoa(i%sales)
			keys[i] = []string{item + ":stock", item + ":bought", itsSale + ":orders", itsSale + ":holds"}
			stocks[keys[i][0]] = plentyOfStock
		}
		return trial{
			call: func(ctx context.Context, _ int, seq int64) (bool, error) {
				reply, err := run(ctx, keys[scatter(seq, items)], buyerName(seq), orderName(seq), "1", "1", hold)
				return reply == 1, err
			},
			check: func(ctx context.Context, counted int64) error {
				for stock := range stocks {
					left, err := rdb.Get(ctx, stock).Int64()
					if err != nil {
						return err
					}
					counted -= plentyOfStock - left
				}
				if counted != 0 {
					return fmt.Errorf("%d units too few were taken", counted)
				}
				return nil
			},
		}, rdb.MSet(ctx, stocks).Err()
	})
}

// scatter picks one of count things, in no pattern.
func scatter(seq int64, count int) int { return int(uint32(seq)*2654435761>>8) % count }

func orderWithDeadline(ctx context.Context, e *env) (trial, error) {
	t, err := flashSale().trial(ctx, e)
	order := t.call
	t.call = func(ctx context.Context, caller int, seq int64) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return order(ctx, caller, seq)
	}
	return t, err
}

type orderChange func(ctx context.Context, sales *sale.Sales, req sale.Request) (sale.Order, error)

func confirmOrder(ctx context.Context, sales *sale.Sales, req sale.Request) (sale.Order, error) {
	return sales.Confirm(ctx, benchSale, req.Buyer, req.ID)
}

func cancelOrder(ctx context.Context, sales *sale.Sales, req sale.Request) (sale.Order, error) {
	return sales.Cancel(ctx, benchSale, req.Buyer, req.ID)
}

func refundOrder(ctx context.Context, sales *sale.Sales, req sale.Request) (sale.Order, error) {
	return sales.Refund(ctx, benchSale, sale.Refund{Buyer: req.Buyer, ID: req.ID, RefundID: "r", All: true, Restock: true})
}

// afterOrders times a change that brings each of many orders to a state.
func afterOrders(hold time.Duration, want sale.State, change orderChange) contender {
	return contender{setup: func(ctx context.Context, e *env) (trial, error) {
		orders := min(int64(e.callers)*10_000, 150_000)
		work := flashSale().after(orders)
		work.spec.Hold = hold
		sales, _, err := work.open(ctx, e)
		return trial{
			run: func(ctx context.Context) (outcome, error) {
				return outcome{counted: orders}, forEachOrder(ctx, orders, e.callers, func(ctx context.Context, seq int64) (bool, error) {
					order, err := change(ctx, sales, work.request(-1-seq))
					return order.State == want && !order.Replayed, err
				})
			},
			check: func(ctx context.Context, _ int64) error { return checkAudit(ctx, sales, orders) },
		}, err
	}}
}

func checkAudit(ctx context.Context, sales *sale.Sales, orders int64) error {
	audit, err := sales.Audit(ctx, benchSale, sale.AuditOptions{})
	if err == nil && (audit.Orders != orders || audit.MismatchCount > 0 || !audit.Recounted) {
		err = fmt.Errorf("the audit of %d orders found %d, and these mismatches: %q", orders, audit.Orders, audit.Mismatches)
	}
	return err
}

func orderByFCALL(ctx context.Context, e *env) (trial, error) {
	t, err := flashSale().trial(ctx, e)
	library, _ := lua.Library()
	rdb, keys := e.autoPipeline(), []string{"stockade:sale:{" + benchSale + "}"}
	t.call = func(ctx context.Context, _ int, seq int64) (bool, error) {
		reply, err := rdb.FCall(ctx, lua.LibraryName+"_sale_order", keys, buyerName(seq), orderName(seq), "item", "phone", "1").Slice()
		return err == nil && reply[0] == "ok", err
	}
	return t, errors.Join(err, e.defaultClient().FunctionLoadReplace(ctx, library.Source).Err())
}
