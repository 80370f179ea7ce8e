package httpapi

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// startSpan continues the caller's trace, or begins one. The span is nil without tracing, and for
// what needs no token: probes and scrapes would flood the traces, and so could strangers.
func (s *Server) startSpan(r *http.Request, rt *route) (*http.Request, trace.Span) {
	if s.tracer == nil || rt.role >= scraper || s.settings.Load().tokens.admit(r, rt.role) != nil {
		return r, nil
	}
	// The route stands for the path, whose query may name a buyer or a key.
	method, path, _ := strings.Cut(rt.pattern, " ")
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	ctx, span := s.tracer.Start(ctx, rt.pattern, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("http.request.method", method), attribute.String("http.route", path)))
	return r.WithContext(ctx), span
}

func endSpan(span trace.Span, code string, p *problem) {
	if p != nil {
		code = string(p.Code)
		span.SetAttributes(attribute.Int("http.response.status_code", p.Status))
		if p.Status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, code)
		}
	}
	span.SetAttributes(attribute.String("stockade.outcome", code))
	span.End()
}

func (s *Server) withSpanOf(ctx context.Context, r *http.Request) context.Context {
	if s.tracer == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, trace.SpanFromContext(r.Context()))
}
