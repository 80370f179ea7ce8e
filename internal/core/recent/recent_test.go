package recent

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersShareAReadingUnlessItBeganBeforeAForget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Reading[int]
		count := func(last int) (int, time.Duration) {
			time.Sleep(time.Second)
			return last + 1, time.Minute
		}
		expect := func(patience time.Duration, want int, wantErr error) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			if got, err := r.Get(ctx, count); got != want || !errors.Is(err, wantErr) {
				t.Fatalf("got %d and %v, want %d and %v", got, err, want, wantErr)
			}
		}
		expect(time.Millisecond, 0, context.DeadlineExceeded)
		expect(time.Hour, 1, nil)
		expect(time.Hour, 1, nil)
		time.Sleep(2 * time.Minute)
		expect(time.Millisecond, 1, context.DeadlineExceeded)
		r.Forget()
		expect(time.Hour, 3, nil)
	})
}
