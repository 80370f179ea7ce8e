package stockadetest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/stockadetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// An unpaid order gives its stock back. In a test, stockadetest.New(t, …) takes the place of Start and Close.
func Example() {
	ctx := context.Background()
	s := must(stockadetest.Start(stockadetest.Config{}))
	defer s.Close()
	must(s.Sales.Apply(ctx, sale.Spec{Name: "618", Hold: 15 * time.Minute, Items: []sale.ItemSpec{{SKU: "phone", Stock: 1}}}))
	phone := []sale.Line{{SKU: "phone", Quantity: 1}}

	must(s.Sales.Order(ctx, "618", sale.Request{Buyer: "ann", ID: "1", Lines: phone}))
	_, err := s.Sales.Order(ctx, "618", sale.Request{Buyer: "bob", ID: "1", Lines: phone})
	fmt.Println(err)

	s.Advance(15 * time.Minute)
	fmt.Println(must(s.Sales.Lookup(ctx, "618", "ann", "1")).State)
	fmt.Println(must(s.Sales.Order(ctx, "618", sale.Request{Buyer: "bob", ID: "1", Lines: phone})).State)
	// Output:
	// sold out: 0 left of "phone"
	// expired
	// held
}

// A daily limit has room again at midnight.
func ExampleStockade_Advance_limit() {
	ctx := context.Background()
	s := must(stockadetest.Start(stockadetest.Config{Now: time.Date(2030, 6, 18, 23, 0, 0, 0, time.UTC)}))
	defer s.Close()
	sms := must(limit.New(s.Client, limit.Config{Rules: []limit.Rule{{Name: "sms", Limit: 1, Calendar: limit.Day}}}))

	must(sms.Take(ctx, "ann", 1))
	refused := must(sms.Take(ctx, "ann", 1))
	fmt.Println(refused.Allowed, refused.RetryAfter)

	s.Advance(refused.RetryAfter)
	fmt.Println(must(sms.Take(ctx, "ann", 1)).Allowed)
	// Output:
	// false 1h0m0s
	// true
}

// A holder that is paused past its lease loses the lock.
func ExampleStockade_Advance_lock() {
	ctx := context.Background()
	s := must(stockadetest.Start(stockadetest.Config{}))
	defer s.Close()

	paused := must(s.Locks.Acquire(ctx, "invoice:9001"))
	s.Advance(time.Minute)
	next := must(s.Locks.Try(ctx, "invoice:9001"))

	fmt.Println(paused.Context().Err(), next.Fence() > paused.Fence())
	fmt.Println(errors.Is(paused.Release(ctx), lock.ErrLost), next.Release(ctx))
	// Output:
	// context canceled true
	// true <nil>
}
