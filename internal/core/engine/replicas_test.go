package engine

import (
	"fmt"
	"log/slog"
	"testing"
	"time"
)

func TestWhichReplicasAreAwaited(t *testing.T) {
	t.Parallel()
	type reading struct{ second, head, offset, lag, awaited int }
	for name, readings := range map[string][]reading{
		"a report behind":          {{1, 10, 0, 1, 1}, {2, 20, 10, 1, 1}, {3, 30, 20, 1, 1}, {60, 900, 890, 1, 1}},
		"stopped, then resumed":    {{1, 10, 5, 0, 1}, {2, 20, 5, 1, 1}, {3, 30, 5, 2, 0}, {4, 40, 40, 0, 1}},
		"reporting but not moving": {{1, 10, 5, 0, 1}, {3, 30, 5, 0, 0}, {9, 90, 5, 0, 0}},
		"always far behind":        {{1, 40, 10, 0, 1}, {3, 60, 30, 0, 0}, {4, 70, 40, 0, 0}, {6, 90, 60, 0, 0}, {7, 100, 70, 0, 0}, {8, 110, 105, 0, 1}},
		"stopped before we began":  {{1, 10, 5, 9, 0}},
		"recovered unobserved":     {{1, 10, 5, 0, 1}, {3, 30, 5, 2, 0}, {60, 900, 890, 0, 1}},
		"a restarted primary":      {{1, 900, 890, 0, 1}, {5, 10, 5, 0, 1}},
	} {
		var set replicaSet
		for _, r := range readings {
			info := fmt.Sprintf("role:master\r\nslave0:ip=127.0.0.1,port=1,state=online,offset=%d,lag=%d\r\n"+
				"slave1:ip=127.0.0.1,port=2,state=wait_bgsave,offset=0,lag=0\r\nmaster_repl_offset:%d\r\n", r.offset, r.lag, r.head)
			set.observe(info, time.Duration(r.second)*time.Second, slog.New(slog.DiscardHandler))
			if set.awaited != r.awaited {
				t.Errorf("%s: %d are awaited after %+v", name, set.awaited, r)
			}
		}
	}
}
