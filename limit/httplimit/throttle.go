package httplimit

import (
	"sync/atomic"
	"time"
)

// throttle keeps a log line that any request can cause from flooding the log.
type throttle struct{ last atomic.Pointer[time.Time] }

func (t *throttle) allows(every time.Duration) bool {
	last := t.last.Load()
	return (last == nil || time.Since(*last) >= every) && t.last.CompareAndSwap(last, new(time.Now()))
}
