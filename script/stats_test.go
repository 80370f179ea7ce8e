package script

import (
	"testing"
	"time"
)

func TestQuantilesAreWithinAnEighth(t *testing.T) {
	for _, unit := range []time.Duration{time.Nanosecond, time.Microsecond, time.Second} {
		var s Script
		for i := range 1000 {
			s.meter.observe(time.Duration(i+1)*unit, nil)
		}
		got := s.Stats()
		if got.Calls != 1000 || got.Max != 1000*unit || got.Mean != 1001*unit/2 ||
			got.P50 < 500*unit || got.P50 > 563*unit || got.P99 < 990*unit || got.P99 > got.Max {
			t.Errorf("%+v", got)
		}
	}
}
