package load

import (
	"context"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/sale"
)

const shopkeepersPause = 50 * time.Millisecond

// keepShop changes the sale's items while buyers order them.
func (b *buyer) keepShop(ctx context.Context) {
	for ; ; time.Sleep(shopkeepersPause) {
		b.began = time.Now()
		switch roll := b.IntN(20); {
		case roll < 1:
			_, err := insist(b, func() (sale.Sale, error) { return b.sales.Apply(ctx, b.spec) })
			b.expect(err, "applying the spec again")
		case roll < 6:
			b.replaceOffer(ctx)
		case roll < 9 && b.spec.Shards <= 1:
			b.count(ctx, scarce, b.Int64N(60))
		default:
			restock := sale.Restock{ID: b.newID(), SKU: scarce, Quantity: 1 + b.Int64N(40)}
			b.record(sale.EventRestocked, restock.ID, restock.Quantity, func() error {
				_, err := b.sales.Restock(ctx, b.spec.Name, restock)
				return err
			})
		}
	}
}

// record insists on a write that is not to an order, and reports whether it was done.
func (b *buyer) record(kind sale.EventKind, id string, amount int64, write func() error) bool {
	_, err := insist(b, func() (struct{}, error) { return struct{}{}, write() })
	if !b.expect(err, "the write for "+string(kind)+" "+id) {
		return false
	}
	// Delisting an item that a write-behind sale has lost writes nothing, so the call counts from the listing.
	change := history.Change{Sale: b.spec.Name, Kind: kind, ID: id, Amount: amount, Call: history.Since(b.began)}
	b.note(func(batch *history.Batch) { batch.Changes = append(batch.Changes, change) })
	return true
}

func (b *buyer) grant(ctx context.Context) {
	owners := shop.WalletOwners()
	grant := sale.Grant{Buyer: owners[b.IntN(len(owners))], ID: b.newID(), Balance: wallet, Amount: 1 + b.Int64N(10_000)}
	ask := func() {
		b.record(sale.EventGranted, grant.ID, grant.Amount, func() error {
			_, err := b.sales.Grant(ctx, b.spec.Name, grant)
			return err
		})
	}
	if ask(); b.oneIn(10) {
		b.later(time.Now().Add(afterRetiring), ask)
	}
}

func (b *buyer) count(ctx context.Context, sku string, onHand int64) {
	count := sale.Count{ID: b.newID(), SKU: sku, OnHand: onHand}
	b.record(sale.EventCounted, count.ID, onHand, func() error {
		_, err := b.sales.Count(ctx, b.spec.Name, count)
		return err
	})
}

// replaceOffer lists an item, lets buyers order it for a moment, and delists it.
func (b *buyer) replaceOffer(ctx context.Context) {
	sku := offerPrefix + b.newID()
	items := []sale.ItemSpec{{SKU: sku, Stock: history.OfferStock}}
	b.record(sale.EventItemsChanged, sku, 0, func() error { return b.sales.SetItems(ctx, b.spec.Name, items) })
	if b.oneIn(2) {
		b.count(ctx, sku, b.Int64N(history.OfferStock))
	}
	b.offer.Store(&sku)
	time.Sleep(4 * shopkeepersPause)
	b.record(sale.EventDelisted, sku, 0, func() error { return b.sales.Delist(ctx, b.spec.Name, []string{sku}) })
}
