package limit_test

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stockade-go/stockade/limit"
)

// The file has what the first release stored at the fixture's starting time: each
// key's fields in hexadecimal, with the field "" for a string.
func TestWhatTheFirstReleaseStoredCarriesOver(t *testing.T) {
	everywhere(t, func(f *fixture) {
		var stored map[string]map[string]string
		f.ok(json.Unmarshal(must(os.ReadFile("testdata/first_release.json")), &stored))
		for key, fields := range stored {
			for field, digits := range fields {
				if value := must(hex.DecodeString(digits)); field == "" {
					f.ok(f.rdb.Set(f.Context(), f.prefix+key, value, time.Hour).Err())
				} else {
					f.ok(f.rdb.HSet(f.Context(), f.prefix+key, field, value).Err())
				}
			}
		}
		f.advance(time.Minute)
		for _, algorithm := range algorithms {
			l := f.limiter(limit.Rule{Name: string(algorithm), Algorithm: algorithm, Limit: 10, Window: 24 * time.Hour})
			equal(f, "remaining", f.take(l, "plain", 1).Remaining, 3)
			equal(f, "remaining", f.take(l, "plain", 3).Remaining, 0)
			equal(f, "replayed", f.take(l, "with-id", 4, limit.ID("a")).Replayed, true)
			equal(f, "refunded", f.refund(l, "with-id", "a", limit.All).Units, 4)
			equal(f, "remaining after the refund", f.remaining(l, "with-id"), 8)
		}
		counter := f.counter(limit.CounterConfig{Name: "c", TTL: time.Hour})
		equal(f, "replayed", must(counter.AddOnce(f.Context(), "k", "a", 7)).Replayed, true)
		equal(f, "the counter", must(counter.Add(f.Context(), "k", 1)), limit.Count{Value: 8, ExpiresAfter: 59 * time.Minute})
	})
}
