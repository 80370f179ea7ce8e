package stockadeotel_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/stockadeotel"
	"github.com/stockade-go/stockade/stockadetest"
)

func ExampleWithTracing() {
	ctx := context.Background()
	spans := tracetest.NewSpanRecorder() // stands for your exporter
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	config := stockadeotel.WithTracing(stockade.Config{}, provider)
	s := must(stockadetest.Start(stockadetest.Config{Client: config})) // In production: stockade.New(rdb, config)
	defer s.Close()
	must(s.Sales.Apply(ctx, sale.Spec{Name: "618", Items: []sale.ItemSpec{{SKU: "phone", Stock: 1}}}))

	ctx, checkout := provider.Tracer("shop").Start(ctx, "checkout")
	must(s.Sales.Order(ctx, "618", sale.Request{Buyer: "u42", ID: "cart-7", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}}))
	checkout.End()

	for _, span := range spans.Started() {
		fmt.Println(span.Name())
	}
	// Output:
	// checkout
	// sale.order
	// redis sale.order
	// ledger.wait
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
