package sale_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

// newSales stands for your program's start-up, with a Redis of its own.
func newSales() (sales *sale.Sales, stop func()) {
	var servers redistest.Program
	client, err := stockade.New(redistest.Start(&servers).Client(), stockade.Config{})
	if err != nil {
		log.Fatal(err)
	}
	if sales, err = sale.New(client, sale.Config{}); err != nil {
		log.Fatal(err)
	}
	return sales, func() {
		_ = client.Close(context.Background())
		servers.Close()
	}
}

func Example() {
	ctx := context.Background()
	sales, stop := newSales()
	defer stop()

	_, err := sales.Apply(ctx, sale.Spec{
		Name:       "618",
		Items:      []sale.ItemSpec{{SKU: "phone", Stock: 1, PerBuyer: 1}},
		Hold:       15 * time.Minute,
		Durability: sale.RedisOnly,
	})
	fmt.Println(err)

	phone := []sale.Line{{SKU: "phone", Quantity: 1}}
	order, err := sales.Order(ctx, "618", sale.Request{Buyer: "u42", ID: "cart-7", Lines: phone})
	fmt.Println(order.State, order.Left, err)

	_, err = sales.Order(ctx, "618", sale.Request{Buyer: "u43", ID: "cart-9", Lines: phone})
	fmt.Println(errors.Is(err, sale.ErrSoldOut), err)

	order, err = sales.Confirm(ctx, "618", "u42", "cart-7")
	fmt.Println(order.State, err)
	// Output:
	// <nil>
	// held [{phone 0}] <nil>
	// true sold out: 0 left of "phone"
	// sold <nil>
}

// One of each coupon, and at most two in all.
func Example_coupons() {
	ctx := context.Background()
	sales, stop := newSales()
	defer stop()

	spec := sale.Spec{Name: "coupons", PerBuyer: 2, Durability: sale.RedisOnly}
	for _, coupon := range []string{"5-off", "10-off", "free-post"} {
		spec.Items = append(spec.Items, sale.ItemSpec{SKU: coupon, Stock: 1000, PerBuyer: 1})
	}
	if _, err := sales.Apply(ctx, spec); err != nil {
		fmt.Println(err)
	}
	for i, coupon := range []string{"5-off", "5-off", "10-off", "free-post"} {
		_, err := sales.Order(ctx, "coupons", sale.Request{Buyer: "u42", ID: fmt.Sprint(i), Lines: []sale.Line{{SKU: coupon, Quantity: 1}}})
		fmt.Println(coupon, err)
	}
	// Output:
	// 5-off <nil>
	// 5-off over the buyer's limit: 0 left of "5-off"
	// 10-off <nil>
	// free-post over the buyer's limit: 0 left across the sale
}

func ExampleSales_Grant() {
	ctx := context.Background()
	sales, stop := newSales()
	defer stop()

	_, err := sales.Apply(ctx, sale.Spec{Name: "mall", Items: []sale.ItemSpec{{SKU: "mug", Stock: 10}}, Durability: sale.RedisOnly})
	fmt.Println(err)
	fmt.Println(sales.Grant(ctx, "mall", sale.Grant{Buyer: "u42", ID: "top-up-1", Balance: "wallet", Amount: 1000}))

	for _, id := range []string{"first", "second"} {
		_, err := sales.Order(ctx, "mall", sale.Request{
			Buyer: "u42", ID: id,
			Lines:   []sale.Line{{SKU: "mug", Quantity: 1}},
			Debits:  []sale.Amount{{Balance: "wallet", Amount: 700}},
			Credits: []sale.Amount{{Balance: "points", Amount: 7}},
		})
		fmt.Println(err)
	}
	fmt.Println(sales.Balances(ctx, "mall", "u42"))
	// Output:
	// <nil>
	// {1000 false} <nil>
	// <nil>
	// insufficient balance: 300 left of "wallet"
	// [{points 7} {wallet 300}] <nil>
}
