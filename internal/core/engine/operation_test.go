package engine

import (
	"context"
	"testing"
)

func TestAnUnobservedOperationAllocatesNothing(t *testing.T) {
	var e Engine
	call := func(ctx context.Context) (err error) {
		ctx, op := e.Begin(ctx, "sale.order", "618")
		defer op.End(&err)
		return ctx.Err()
	}
	if allocations := testing.AllocsPerRun(100, func() { _ = call(t.Context()) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkUnobservedOperation(b *testing.B) {
	var e Engine
	call := func(ctx context.Context) (err error) {
		_, op := e.Begin(ctx, "sale.order", "618")
		defer op.End(&err)
		return nil
	}
	for ctx := b.Context(); b.Loop(); {
		_ = call(ctx)
	}
}
