package limit_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
)

// exampleClient stands for stockade.New on your own Redis.
func exampleClient(program *redistest.Program) *stockade.Client {
	rdb, prefix := redistest.Shared(program)
	client := must(stockade.New(rdb, stockade.Config{Prefix: prefix}))
	program.Cleanup(func() { _ = client.Close(context.Background()) })
	return client
}

func Example() {
	var program redistest.Program
	defer program.Close()
	ctx, client := context.Background(), exampleClient(&program)

	texts := must(limit.New(client, limit.Config{Rules: []limit.Rule{
		{Name: "sms-pace", Limit: 1, Window: time.Minute},
		{Name: "sms-day", Limit: 5, Calendar: limit.Day, Zone: "Asia/Shanghai"},
		{Name: "sms-address", Limit: 20, Window: time.Hour},
		{Name: "sms-all", Limit: 100, Window: time.Second, Key: "all"},
	}}))
	for range 2 {
		decision := must(texts.Take(ctx, "+8613800138000", 1, limit.RuleKey("sms-address", "192.0.2.1")))
		fmt.Printf("%t %q\n", decision.Allowed, decision.RefusedBy)
	}
	// Output:
	// true ""
	// false "sms-pace"
}

func ExampleLimiter_Refund() {
	var program redistest.Program
	defer program.Close()
	ctx, client := context.Background(), exampleClient(&program)

	quota := must(limit.New(client, limit.Config{Rules: []limit.Rule{
		{Name: "tokens", Algorithm: limit.FixedWindow, Limit: 10_000, Window: time.Hour},
	}}))
	must(quota.Take(ctx, "team-7", 4000, limit.ID("request-1")))
	refund := must(quota.Refund(ctx, "team-7", "request-1", 2500))
	fmt.Println(refund.Units, refund.Rules[0].Remaining)
	// Output: 2500 8500
}

func ExampleCounter() {
	var program redistest.Program
	defer program.Close()
	ctx, client := context.Background(), exampleClient(&program)

	votes := must(limit.NewCounter(client, limit.CounterConfig{Name: "votes", Max: new(int64(3)), TTL: 24 * time.Hour}))
	for _, ballot := range []string{"b1", "b1", "b2"} {
		count, err := votes.AddOnce(ctx, "u42", ballot, 2)
		fmt.Println(count.Value, count.Replayed, errors.Is(err, limit.ErrOutOfBounds))
	}
	// Output:
	// 2 false false
	// 2 true false
	// 2 false true
}
