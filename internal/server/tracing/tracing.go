// Package tracing exports the server's spans over OTLP, as the standard OTEL_ variables say.
package tracing

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const flushTimeout = 2 * time.Second

// Settings say whether and how to export. The zero value exports nothing.
type Settings struct{ protocol string }

// FromEnvironment turns tracing on if an endpoint or the exporter otlp is named. The SDK reads the other variables itself.
func FromEnvironment() (Settings, error) {
	otlp := func(name string) string {
		return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
	}
	exporter, endpoint, protocol := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")), otlp("ENDPOINT"), cmp.Or(otlp("PROTOCOL"), "http/protobuf")
	address, err := url.Parse(endpoint)
	isURL := err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true"), exporter == "none", exporter == "" && endpoint == "":
		return Settings{}, nil
	case exporter != "" && exporter != "otlp":
		return Settings{}, engine.Invalidf("OTEL_TRACES_EXPORTER is %.40q; it must be otlp or none", exporter)
	case protocol != "http/protobuf" && protocol != "grpc":
		return Settings{}, engine.Invalidf("OTEL_EXPORTER_OTLP_PROTOCOL is %.40q; it must be http/protobuf or grpc", protocol)
	case endpoint != "" && !isURL: // The SDK would send to its default, or nowhere.
		return Settings{}, engine.Invalidf("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL that starts with http:// or https://")
	}
	return Settings{protocol: protocol}, nil
}

// Start returns a nil provider if tracing is off. stop is never nil, and sends the last spans.
func (s Settings) Start(log *slog.Logger, version string) (_ trace.TracerProvider, stop func(), err error) {
	stop = func() {}
	if s.protocol == "" {
		return nil, stop, nil
	}
	warn := func(err error) { log.Warn("tracing", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	// The SDK's own log quotes a header that it cannot read, which may be a token.
	otel.SetLogger(funcr.New(func(_, message string) { log.Warn("tracing", "error", message) },
		funcr.Options{RenderArgsHook: func([]any) []any { return nil }}))

	ctx := context.Background()
	var exporter *otlptrace.Exporter
	if s.protocol == "grpc" {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, stop, engine.Invalidf("the OTEL_ variables: %w", err)
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "stockade"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, stop, engine.Invalidf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return provider, func() {
		ctx, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			warn(err)
		}
	}, nil
}
