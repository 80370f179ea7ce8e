package main

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// spanSink is an OTLP receiver that keeps "TRACE SERVICE NAME" for each span.
type spanSink struct {
	collector.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []string
}

func (s *spanSink) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		service := ""
		for _, attribute := range resource.Resource.Attributes {
			if attribute.Key == "service.name" {
				service = attribute.Value.GetStringValue()
			}
		}
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				s.spans = append(s.spans, hex.EncodeToString(span.TraceId)+" "+service+" "+span.Name)
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func (s *spanSink) listen(t *testing.T, protocol string) (url string) {
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer()
		collector.RegisterTraceServiceServer(server, s)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		return "http://" + listener.Addr().String()
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collector.ExportTraceServiceRequest
		if body, _ := io.ReadAll(r.Body); proto.Unmarshal(body, &request) == nil {
			_, _ = s.Export(r.Context(), &request)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestServeContinuesACallersTrace(t *testing.T) {
	t.Parallel()
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		var sink spanSink
		s := startServe(t, "STOCKADE_REDIS="+redistest.SharedURL(t), "STOCKADE_PREFIX="+redistest.Prefix(),
			"OTEL_EXPORTER_OTLP_ENDPOINT="+sink.listen(t, protocol), "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
			"OTEL_TRACES_SAMPLER=parentbased_always_off", "OTEL_SERVICE_NAME=stock", "OTEL_EXPORTER_OTLP_HEADERS=malformed-secret")
		s.must(http.MethodPut, "/v1/sales/s", servedSale)
		for _, token := range []string{"admin-secret", "wrong"} {
			request, _ := http.NewRequest(http.MethodPost, s.url+"/v1/sales/s/orders", strings.NewReader(`{"buyer":"b","id":"1","lines":[{"sku":"phone","quantity":1}]}`))
			request.Header.Set("Authorization", "Bearer "+token)
			request.Header.Set("Traceparent", "00-"+traceID+"-00f067aa0ba902b7-01")
			response, err := s.client.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			_ = response.Body.Close()
		}
		_ = s.cmd.Process.Signal(os.Interrupt)
		s.exits(0, "stopped")

		var want []string
		for _, name := range []string{"redis sale.order", "ledger.wait", "sale.order", "POST /v1/sales/{sale}/orders"} {
			want = append(want, traceID+" stock "+name)
		}
		sink.mu.Lock()
		if !slices.Equal(sink.spans, want) {
			t.Errorf("%s: got %q, want %q", protocol, sink.spans, want)
		}
		sink.mu.Unlock()
	}
}

func TestServeRefusesTracingThatItCannotDo(t *testing.T) {
	t.Parallel()
	for setting, saying := range map[string]string{
		"OTEL_TRACES_EXPORTER=zipkin":                "must be otlp or none",
		"OTEL_EXPORTER_OTLP_PROTOCOL=http/json":      "must be http/protobuf or grpc",
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector:4318": "must be a URL",
	} {
		check := exec.Command("stockade", "serve", "--check") // which connects to nothing
		check.Env = []string{"OTEL_TRACES_EXPORTER=otlp", setting}
		if output, _ := check.CombinedOutput(); check.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), saying) {
			t.Errorf("%s: %s", setting, output)
		}
	}
}
