package sale_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/stockade-go/stockade/sale"
)

// newShopSales is newSales with a sale named "shop".
func newShopSales(spec sale.Spec) (sales *sale.Sales, stop func()) {
	sales, stop = newSales()
	spec.Name, spec.Durability = "shop", sale.RedisOnly
	if _, err := sales.Apply(context.Background(), spec); err != nil {
		log.Panic(err)
	}
	return sales, stop
}

// Two kinds of ticket share the seats of one hall.
func ExampleItemSpec_uses() {
	ctx := context.Background()
	sales, stop := newShopSales(sale.Spec{Items: []sale.ItemSpec{
		{SKU: "hall", Stock: 5},
		{SKU: "adult", Stock: 5, Uses: []sale.Line{{SKU: "hall", Quantity: 1}}},
		{SKU: "family", Stock: 5, Uses: []sale.Line{{SKU: "hall", Quantity: 4}}},
	}})
	defer stop()

	_, err := sales.Order(ctx, "shop", sale.Request{Buyer: "u1", ID: "1", Lines: []sale.Line{{SKU: "family", Quantity: 1}}})
	fmt.Println(err)
	_, err = sales.Order(ctx, "shop", sale.Request{Buyer: "u2", ID: "1", Lines: []sale.Line{{SKU: "adult", Quantity: 2}}})
	if refusal, ok := errors.AsType[*sale.RefusalError](err); ok {
		fmt.Println(refusal.Short)
	}
	// Output:
	// <nil>
	// [{hall 1}]
}

// One console for each card, however many accounts share it.
func ExampleLimit() {
	ctx := context.Background()
	sales, stop := newShopSales(sale.Spec{
		Items:  []sale.ItemSpec{{SKU: "console", Stock: 100}},
		Limits: []sale.Limit{{Name: "one-a-card", Max: 1, By: "card", SKUs: []string{"console"}}},
	})
	defer stop()

	for _, buyer := range []string{"u1", "u2"} {
		_, err := sales.Order(ctx, "shop", sale.Request{
			Buyer: buyer, ID: "1", Lines: []sale.Line{{SKU: "console", Quantity: 1}}, Keys: map[string]string{"card": "fingerprint-9"},
		})
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// over the buyer's limit: 0 left of "one-a-card"
}

func ExampleSales_Amend() {
	ctx := context.Background()
	sales, stop := newShopSales(sale.Spec{Items: []sale.ItemSpec{{SKU: "mug", Stock: 3}}, Hold: 15 * time.Minute, MaxHold: time.Hour})
	defer stop()

	cart, err := sales.Order(ctx, "shop", sale.Request{Buyer: "u42", ID: "cart-7", Lines: []sale.Line{{SKU: "mug", Quantity: 1}}})
	fmt.Println(cart.Lines, err)

	// If the new lines do not fit, the old hold stands.
	for _, mugs := range []int64{4, 3} {
		amended, err := sales.Amend(ctx, "shop", sale.Amendment{
			Buyer: "u42", ID: "cart-7", Revision: cart.Revision, Lines: []sale.Line{{SKU: "mug", Quantity: mugs}},
		})
		fmt.Println(amended.Lines, err)
	}

	cart, err = sales.Extend(ctx, "shop", "u42", "cart-7", 30*time.Minute)
	fmt.Println(cart.ExpiresAt.Sub(cart.CreatedAt), err)
	// Output:
	// [{mug 1}] <nil>
	// [] sold out: 3 left of "mug"
	// [{mug 3}] <nil>
	// 30m0s <nil>
}

// A repeated callback is told apart from a second payment.
func ExampleSales_ConfirmPayment() {
	ctx := context.Background()
	sales, stop := newShopSales(sale.Spec{Items: []sale.ItemSpec{{SKU: "mug", Stock: 3}}, Hold: 15 * time.Minute})
	defer stop()

	_, err := sales.Order(ctx, "shop", sale.Request{
		Buyer: "u42", ID: "cart-7", Lines: []sale.Line{{SKU: "mug", Quantity: 1}}, Meta: json.RawMessage(`{"gift": true}`),
	})
	fmt.Println(err)
	for _, id := range []string{"pay-1", "pay-1", "pay-2"} {
		order, err := sales.ConfirmPayment(ctx, "shop", sale.Payment{Buyer: "u42", ID: "cart-7", PaymentID: id})
		if errors.Is(err, sale.ErrAlreadyPaid) {
			fmt.Println("return", id)
		} else {
			fmt.Println(order.State, order.Replayed, string(order.Meta), err)
		}
	}
	// Output:
	// <nil>
	// sold false {"gift":true} <nil>
	// sold true {"gift":true} <nil>
	// return pay-2
}

// The warehouse finds fewer mugs than are held.
func ExampleSales_Count() {
	ctx := context.Background()
	sales, stop := newShopSales(sale.Spec{Items: []sale.ItemSpec{{SKU: "mug", Stock: 10}}, Hold: 15 * time.Minute})
	defer stop()

	_, err := sales.Order(ctx, "shop", sale.Request{Buyer: "u42", ID: "cart-7", Lines: []sale.Line{{SKU: "mug", Quantity: 3}}})
	fmt.Println(err)
	counted, err := sales.Count(ctx, "shop", sale.Count{ID: "stocktake-1", SKU: "mug", OnHand: 2})
	fmt.Println(counted.Available, counted.Held, counted.Short, err)

	_, err = sales.Cancel(ctx, "shop", "u42", "cart-7")
	fmt.Println(err)
	mug, err := sales.Item(ctx, "shop", "mug")
	fmt.Println(mug.Available, mug.Held, mug.Short, err)
	// Output:
	// <nil>
	// 0 3 1 <nil>
	// <nil>
	// 2 0 0 <nil>
}

func ExampleSales_Items() {
	ctx := context.Background()
	sales, stop := newShopSales(sale.Spec{})
	defer stop()

	fmt.Println(sales.SetItems(ctx, "shop", []sale.ItemSpec{
		{SKU: "mug/red", Stock: 1}, {SKU: "mug/blue", Stock: 2}, {SKU: "mug/green", Stock: 3}, {SKU: "plate", Stock: 4},
	}))
	fmt.Println(sales.Delist(ctx, "shop", []string{"mug/green"}))

	for query := (sale.ItemQuery{Prefix: "mug/"}); ; {
		page, err := sales.Items(ctx, "shop", query)
		if err != nil {
			log.Panic(err)
		}
		for _, item := range page.Items {
			fmt.Println(item.SKU, item.Available)
		}
		if query.Cursor = page.Next; page.Next == "" {
			break
		}
	}
	// Output:
	// <nil>
	// <nil>
	// mug/blue 2
	// mug/red 1
}

func ExampleSales_Plan() {
	sales, stop := newShopSales(sale.Spec{Items: []sale.ItemSpec{{SKU: "mug", Stock: 10}}})
	defer stop()

	changes, err := sales.Plan(context.Background(), sale.Spec{
		Name: "shop", Items: []sale.ItemSpec{{SKU: "mug", Stock: 12, PerBuyer: 2}}, Durability: sale.RedisOnly,
	})
	fmt.Printf("%+v %v\n", changes, err)
	// Output: [{Of:item Name:mug From:stock 10 To:stock 12, per_buyer 2}] <nil>
}
