package limit_test

import (
	"testing"
	"time"

	"github.com/stockade-go/stockade/limit"
)

func TestCalendarPeriods(t *testing.T) {
	everywhere(t, func(f *fixture) {
		for _, c := range []struct {
			period             limit.Period
			zone, begins, ends string
		}{
			{limit.Month, "Asia/Shanghai", "2025-12-31T16:00:00Z", "2026-01-31T16:00:00Z"},
			{limit.Day, "America/New_York", "2026-03-08T05:00:00Z", "2026-03-09T04:00:00Z"},  // 23 hours
			{limit.Day, "America/New_York", "2026-11-01T04:00:00Z", "2026-11-02T05:00:00Z"},  // 25 hours
			{limit.Hour, "America/New_York", "2026-11-01T06:00:00Z", "2026-11-01T07:00:00Z"}, // the second one o'clock
			{limit.Day, "America/Santiago", "2026-09-06T04:00:00Z", "2026-09-07T03:00:00Z"},  // has no midnight
			{limit.Day, "America/Havana", "2026-11-01T04:00:00Z", "2026-11-02T05:00:00Z"},    // has two
			{limit.Day, "America/New_York", "2040-12-31T05:00:00Z", "2041-01-01T05:00:00Z"},
			{limit.Hour, "Asia/Kathmandu", "2026-05-01T00:15:00Z", "2026-05-01T01:15:00Z"},
			{limit.Week, "Europe/Berlin", "2026-12-27T23:00:00Z", "2027-01-03T23:00:00Z"},
			{limit.Month, "", "2028-02-01T00:00:00Z", "2028-03-01T00:00:00Z"},
		} {
			key := c.zone + c.begins
			l := f.limiter(limit.Rule{Name: "sms", Limit: 5, Calendar: c.period, Zone: c.zone})
			length := must(time.Parse(time.RFC3339, c.ends)).Sub(must(time.Parse(time.RFC3339, c.begins)))

			f.setTime(c.begins)
			f.advance(-time.Minute)
			equal(f, key+": the rest of the period before", f.take(l, key, 5).ResetAfter, time.Minute)
			f.setTime(c.begins)
			equal(f, key+": length", f.take(l, key, 5).ResetAfter, length)
			f.advance(length - time.Microsecond)
			equal(f, key+": the last wait", f.take(l, key, 1).RetryAfter, time.Microsecond)
			f.setTime(c.ends)
			equal(f, key+": remaining in the next", f.remaining(l, key), 5)
		}
	})
}
