package sale_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/stockadetest"
)

// newLedgerSales stands for the start-up of a program with a ledger. It makes sales of phones.
func newLedgerSales(names ...string) (sales *sale.Sales, stop func()) {
	s, err := stockadetest.Start(stockadetest.Config{})
	if err != nil {
		log.Panic(err)
	}
	for _, name := range names {
		if _, err := s.Sales.Apply(context.Background(), sale.Spec{Name: name, Items: []sale.ItemSpec{{SKU: "phone", Stock: 10}}}); err != nil {
			log.Panic(err)
		}
	}
	return s.Sales, func() { _ = s.Close() }
}

func buyPhone(sales *sale.Sales, name, buyer string) {
	if _, err := sales.Order(context.Background(), name, sale.Request{Buyer: buyer, ID: "1", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}}); err != nil {
		log.Panic(err)
	}
}

// A reader follows one sale, and waits when it has had everything.
func ExampleSales_FindEvents() {
	sales, stop := newLedgerSales("618")
	defer stop()

	query := sale.EventQuery{Kinds: []sale.EventKind{sale.EventSold}, Wait: time.Minute}
	for _, buyer := range []string{"ann", "bob"} {
		buyPhone(sales, "618", buyer)
		page, err := sales.FindEvents(context.Background(), "618", query)
		if err != nil {
			log.Panic(err)
		}
		for _, event := range page.Events {
			fmt.Println(event.Kind, event.Order.Buyer)
		}
		query.Cursor = page.Next // Store it with what the events made you do.
	}
	// Output:
	// sold ann
	// sold bob
}

// One cursor covers every sale.
func ExampleSales_AllEvents() {
	sales, stop := newLedgerSales("618", "1111")
	defer stop()
	buyPhone(sales, "618", "ann")
	buyPhone(sales, "1111", "bob")

	query := sale.EventQuery{Kinds: []sale.EventKind{sale.EventSold}}
	for more := true; more; {
		page, err := sales.AllEvents(context.Background(), query)
		if err != nil {
			log.Panic(err)
		}
		for _, event := range page.Events {
			fmt.Println(event.Sale, event.Order.Buyer)
		}
		query.Cursor, more = page.Next, page.More
	}
	// Unordered output:
	// 618 ann
	// 1111 bob
}

// A health check that fails before an order does.
func ExampleSales_Stores() {
	sales, stop := newLedgerSales()
	defer stop()

	stores, err := sales.Stores(context.Background())
	if err != nil {
		log.Panic(err)
	}
	for _, primary := range stores.Redis {
		fmt.Println("Redis:", primary.Err)
	}
	fmt.Println("ledger:", stores.Ledger.Err)
	// Output:
	// Redis: <nil>
	// ledger: <nil>
}
