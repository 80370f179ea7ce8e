// Package grpclimit applies a rate limiter to a gRPC server.
//
// A refused call gets RESOURCE_EXHAUSTED. The time to wait is in a RetryInfo
// detail, and in the trailer that gRPC's own retry policy obeys.
package grpclimit

import (
	"context"
	"errors"
	"net/netip"
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/internal/caller"
)

// Config adjusts the interceptors. The zero value limits each peer address. A
// method is a full name, such as "/shop.Orders/Place".
type Config struct {
	// Key returns whom a call counts for, such as a user. Where it is nil or
	// returns "", the key is the peer's address, which behind a proxy is the proxy's.
	Key func(ctx context.Context, method string) string
	// Cost returns a call's cost, which is 1 by default. A cost of 0 is not limited.
	Cost func(ctx context.Context, method string) int64
	// OnDecision sees each decision, or the error in its place.
	OnDecision func(ctx context.Context, method string, decision limit.Decision, err error)
}

// Interceptor takes from a limiter for each call. When Redis cannot answer, the
// limiter's OnOutage decides; under limit.Fail and limit.Deny the answer is UNAVAILABLE.
type Interceptor struct {
	limiter *limit.Limiter
	config  Config
}

// New returns the Interceptor of a limiter.
func New(limiter *limit.Limiter, config Config) (*Interceptor, error) {
	if limiter == nil {
		return nil, engine.Invalidf("the limiter is nil")
	}
	return &Interceptor{limiter: limiter, config: config}, nil
}

// Unary is a grpc.UnaryServerInterceptor.
func (i *Interceptor) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := i.admit(ctx, info.FullMethod); err != nil {
		return nil, err
	}
	return handler(ctx, request)
}

// Stream is a grpc.StreamServerInterceptor. It counts streams, not their messages.
func (i *Interceptor) Stream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if err := i.admit(stream.Context(), info.FullMethod); err != nil {
		return err
	}
	return handler(server, stream)
}

// admit returns the call's status unless it may go on.
func (i *Interceptor) admit(ctx context.Context, method string) error {
	cost := int64(1)
	if i.config.Cost != nil {
		if cost = i.config.Cost(ctx, method); cost == 0 {
			return nil
		}
	}
	decision, err := i.limiter.Take(ctx, i.key(ctx, method), cost)
	if i.config.OnDecision != nil {
		i.config.OnDecision(ctx, method, decision, err)
	}
	switch {
	case decision.Allowed:
		return nil
	case decision.RefusedBy != "":
		return refusal(ctx, decision)
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	case errors.Is(err, stockade.ErrInvalid):
		return status.Error(codes.InvalidArgument, err.Error())
	}
	return status.Error(codes.Unavailable, "the rate limit could not be checked")
}

func (i *Interceptor) key(ctx context.Context, method string) string {
	if i.config.Key != nil {
		if name := i.config.Key(ctx, method); name != "" {
			return caller.Key(name)
		}
	}
	var address netip.Addr
	if from, known := peer.FromContext(ctx); known && from.Addr != nil {
		address = caller.ParseAddress(from.Addr.String())
	}
	return caller.AddressKey(address)
}

// pushbackTrailer has the milliseconds to wait, or a negative number for no retry.
const pushbackTrailer = "grpc-retry-pushback-ms"

func refusal(ctx context.Context, decision limit.Decision) error {
	refused := status.Newf(codes.ResourceExhausted, "rate limited by the rule %q", decision.RefusedBy)
	pushback := int64(-1)
	if !decision.Never {
		pushback = (decision.RetryAfter + time.Millisecond - 1).Milliseconds()
		if detailed, err := refused.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(decision.RetryAfter)}); err == nil {
			refused = detailed
		}
	}
	_ = grpc.SetTrailer(ctx, metadata.Pairs(pushbackTrailer, strconv.FormatInt(pushback, 10))) // fails only once the call has ended
	return refused.Err()
}
