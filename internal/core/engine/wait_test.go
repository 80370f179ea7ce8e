package engine_test

import (
	"testing"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestAFullRedisHasNotDeclinedACommand(t *testing.T) {
	t.Parallel()
	ctx, rdb := t.Context(), redistest.Start(t).Client()
	if err := rdb.Do(ctx, "nonsense").Err(); !engine.Declined(err) {
		t.Errorf("%v is not taken as declined", err)
	}
	if err := rdb.ConfigSet(ctx, "maxmemory", "1").Err(); err != nil {
		t.Fatal(err)
	}
	if err := rdb.Set(ctx, "key", 1, 0).Err(); err == nil || engine.Declined(err) {
		t.Errorf("a write gave %v, want a refusal that is not taken as declined", err)
	}
}
