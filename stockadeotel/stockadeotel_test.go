package stockadeotel_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/stockadeotel"
	"github.com/stockade-go/stockade/stockadetest"
)

var request = sale.Request{Buyer: "private", ID: "private", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}}

func traced(t *testing.T, config stockade.Config) (context.Context, *stockadetest.Stockade, *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	s := stockadetest.New(t, stockadetest.Config{Client: stockadeotel.WithTracing(config, provider)})
	must(s.Sales.Apply(t.Context(), sale.Spec{Name: "s", Hold: time.Hour, Items: []sale.ItemSpec{{SKU: "phone", Stock: 1}}}))
	ctx, _ := provider.Tracer("test").Start(t.Context(), "root")
	return ctx, s, spans
}

func TestEachCallIsOneSpanThatNamesNoCaller(t *testing.T) {
	t.Parallel()
	var ownCalls, ownOperations atomic.Int64
	ctx, s, spans := traced(t, stockade.Config{
		OnCall: func(context.Context, string) func(error) { return func(error) { ownCalls.Add(1) } },
		OnOperation: func(ctx context.Context, _, _ string) (context.Context, func(error)) {
			return ctx, func(error) { ownOperations.Add(1) }
		},
	})
	root := trace.SpanContextFromContext(ctx)
	must(s.Sales.Order(ctx, "s", request))
	must(s.Sales.Confirm(ctx, "s", "private", "private"))
	_, _ = s.Sales.Order(ctx, "s", sale.Request{Buyer: "private-2", ID: "1", Lines: request.Lines})
	_ = s.Locks.Do(ctx, "private", func(ctx context.Context, _ int64) error {
		if !trace.SpanContextFromContext(ctx).Equal(root) {
			t.Error("the work under a lock has left the caller's span")
		}
		return nil
	})
	limiter := must(limit.New(s.Client, limit.Config{Rules: []limit.Rule{{Name: "api", Limit: 1, Window: time.Hour}}}))
	must(limiter.Take(ctx, "private", 1))
	must(limiter.Take(ctx, "private", 1))
	must(must(limit.NewCounter(s.Client, limit.CounterConfig{Name: "seats"})).Add(ctx, "private", 1))
	_, _ = must(s.Scripts.Add("fails.lua", []byte(`error(ARGV[1])`))).Run(ctx, nil, "private")
	must(0, s.Client.Close(ctx))
	_, _ = s.Sales.Cancel(ctx, "s", "private", "private")

	var got []string
	for _, span := range spans.Ended() {
		text := span.Name()
		for _, attribute := range span.Attributes() {
			text += " " + attribute.Value.AsString()
		}
		if strings.Contains(text+span.Status().Description, "private") || span.SpanContext().TraceID() != root.TraceID() {
			t.Errorf("%s names a caller, or is outside the trace", text)
		}
		if span.Status().Code == codes.Error {
			text += " FAILED"
		}
		if span.Parent().Equal(root) && !strings.HasPrefix(text, "redis ") {
			got = append(got, text)
		}
	}
	want := []string{
		"sale.order s ok", "sale.confirm s ok", "sale.order s sold_out", "lock.acquire ok", "lock.release ok", "limit.take api ok", "limit.take api rate_limited",
		"counter.add seats ok", "script.run fails.lua script_failed script_failed FAILED", "sale.cancel s unavailable closed FAILED",
	}
	if !slices.Equal(got, want) || ownCalls.Load() == 0 || ownOperations.Load() == 0 {
		t.Errorf("got  %q\nwant %q\nwith %d and %d calls of the config's own hooks", got, want, ownCalls.Load(), ownOperations.Load())
	}
}

func TestASpanCoversTheWaitForSQL(t *testing.T) {
	t.Parallel()
	ctx, s, spans := traced(t, stockade.Config{})
	db := must(sql.Open("sqlite", s.LedgerFile+"?_txlock=immediate&_pragma=busy_timeout(60000)"))
	defer db.Close()
	blocker := must(db.Begin())
	ordered := make(chan sale.Order)
	go func() { ordered <- must(s.Sales.Order(ctx, "s", request)) }()
	must(0, testproc.Poll(ctx, func() error {
		if started := spans.Started(); started[len(started)-1].Name() != "ledger.wait" {
			return fmt.Errorf("%d spans have started", len(started))
		}
		return nil
	}))
	unblocked := time.Now()
	must(0, blocker.Rollback())
	<-ordered

	var names []string
	for _, span := range spans.Ended() {
		if span.StartTime().Before(unblocked) && span.EndTime().After(unblocked) {
			names = append(names, span.Name())
		}
	}
	if !slices.Equal(names, []string{"ledger.wait", "sale.order"}) {
		t.Errorf("the wait is within %q", names)
	}
}
