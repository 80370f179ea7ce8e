package grpclimit_test

import (
	"context"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/grpclimit"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve starts a health service that allows one call an hour, on a clock that stands still.
func serve(t *testing.T, rdb redis.UniversalClient, timeout time.Duration, config grpclimit.Config) healthpb.HealthClient {
	t.Helper()
	client := must(stockade.New(rdb, stockade.Config{Prefix: redistest.Prefix(), Timeout: timeout, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	(*engine.Engine)(client).SetTestClock(func() time.Time { return time.Unix(1_800_000_000, 0) })
	limiter := must(limit.New(client, limit.Config{Rules: []limit.Rule{{Name: "api", Limit: 1, Window: time.Hour}}}))
	limited := must(grpclimit.New(limiter, config))

	server := grpc.NewServer(grpc.UnaryInterceptor(limited.Unary), grpc.StreamInterceptor(limited.Stream))
	healthpb.RegisterHealthServer(server, health.NewServer())
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { _ = conn.Close() })
	return healthpb.NewHealthClient(conn)
}

func wantCode(t *testing.T, service healthpb.HealthClient, want codes.Code, pairs ...string) (trailer metadata.MD, err error) {
	t.Helper()
	_, err = service.Check(metadata.AppendToOutgoingContext(t.Context(), pairs...), &healthpb.HealthCheckRequest{}, grpc.Trailer(&trailer))
	if status.Code(err) != want {
		t.Fatalf("%q: got %v, want %v", pairs, err, want)
	}
	return trailer, err
}

func TestCallsAndStreamsShareAPeersLimit(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	service := serve(t, rdb, time.Minute, grpclimit.Config{})
	must(must(service.Watch(t.Context(), &healthpb.HealthCheckRequest{})).Recv())

	trailer, err := wantCode(t, service, codes.ResourceExhausted)
	if wait := status.Convert(err).Details()[0].(*errdetails.RetryInfo).GetRetryDelay().AsDuration(); wait != time.Hour {
		t.Errorf("the wait is %v", wait)
	}
	if !slices.Equal(trailer.Get("grpc-retry-pushback-ms"), []string{"3600000"}) {
		t.Errorf("the trailer is %v", trailer)
	}
	if _, err := must(service.Watch(t.Context(), &healthpb.HealthCheckRequest{})).Recv(); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a second stream got %v", err)
	}
}

func TestKeysAndCosts(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	field := func(ctx context.Context, name string) string {
		return strings.Join(metadata.ValueFromIncomingContext(ctx, name), "")
	}
	service := serve(t, rdb, time.Minute, grpclimit.Config{
		Key:  func(ctx context.Context, _ string) string { return field(ctx, "user") },
		Cost: func(ctx context.Context, _ string) int64 { return must(strconv.ParseInt(field(ctx, "cost"), 10, 64)) },
	})
	for _, user := range []string{"ann", "ip:127.0.0.1", ""} {
		_, _ = wantCode(t, service, codes.OK, "user", user, "cost", "1")
		_, _ = wantCode(t, service, codes.ResourceExhausted, "user", user, "cost", "1")
		_, _ = wantCode(t, service, codes.OK, "user", user, "cost", "0")
	}
	_, _ = wantCode(t, service, codes.InvalidArgument, "cost", "-1")
	if trailer, _ := wantCode(t, service, codes.ResourceExhausted, "user", "bob", "cost", "2"); trailer.Get("grpc-retry-pushback-ms")[0] != "-1" {
		t.Errorf("a cost that never fits has the trailer %v", trailer)
	}
}

func TestAnOutageIsNotARefusal(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	service := serve(t, server.Client(), 100*time.Millisecond, grpclimit.Config{})
	server.Pause()
	_, _ = wantCode(t, service, codes.Unavailable)
}
