// Package stockadeotel gives Stockade's calls OpenTelemetry spans.
//
// A call such as Sales.Order is one span, "sale.order", from its start to its answer. Its
// children are each request to Redis ("redis sale.order") and the wait for SQL ("ledger.wait").
// Spans are made only within a trace of yours, so background work adds none. They never hold
// a buyer, a key, a lock's name or an error's text.
package stockadeotel

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/stockade-go/stockade"
)

// Scope is the name of the instrumentation scope.
const Scope = "github.com/stockade-go/stockade"

// WithTracing returns config with its OnOperation and OnCall set to make spans. Hooks that it already has still run.
func WithTracing(config stockade.Config, provider trace.TracerProvider) stockade.Config {
	tracer, onOperation, onCall := provider.Tracer(Scope), config.OnOperation, config.OnCall
	config.OnOperation = func(ctx context.Context, op, subject string) (context.Context, func(error)) {
		end := ignore
		if isTraced(ctx) {
			var span trace.Span
			if ctx, span = tracer.Start(ctx, op); subject != "" {
				span.SetAttributes(attribute.String("stockade.subject", subject))
			}
			end = ender(span)
		}
		if onOperation == nil {
			return ctx, end
		}
		ctx, done := onOperation(ctx, op, subject)
		return ctx, both(done, end)
	}
	config.OnCall = func(ctx context.Context, op string) func(error) {
		end := ignore
		if trace.SpanFromContext(ctx).IsRecording() {
			_, span := tracer.Start(ctx, "redis "+op, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attribute.String("db.system.name", "redis")))
			end = ender(span)
		}
		if onCall == nil {
			return end
		}
		return both(onCall(ctx, op), end)
	}
	return config
}

func isTraced(ctx context.Context) bool { return trace.SpanContextFromContext(ctx).IsValid() }

func ignore(error) {}

func both(first, second func(error)) func(error) {
	return func(err error) {
		first(err)
		second(err)
	}
}

// ender marks a span as failed only if its call got no answer, or a script has a fault. A refusal is an answer.
func ender(span trace.Span) func(error) {
	return func(err error) {
		outcome := outcomeOf(err)
		span.SetAttributes(attribute.String("stockade.outcome", outcome))
		answered := err == nil || errors.Is(err, stockade.ErrRefused) || errors.Is(err, stockade.ErrNotFound)
		if !answered || outcome == "script_failed" {
			kind := cmp.Or(stockade.Reason(err), outcome)
			span.SetAttributes(attribute.String("error.type", kind))
			span.SetStatus(codes.Error, kind)
		}
		span.End()
	}
}

func outcomeOf(err error) string {
	switch code := stockade.Code(err); {
	case err == nil:
		return "ok"
	case code != "":
		return code
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return "abandoned"
	}
	return "error"
}
