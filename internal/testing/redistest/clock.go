package redistest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Clock is the time of day as one server sees it.
type Clock struct {
	server *Server
	file   string
}

// OwnClock restarts the server with a clock that can be stepped. It needs Debian's libfaketime.
func (s *Server) OwnClock() *Clock {
	s.tb.Helper()
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	if len(libraries) == 0 {
		s.tb.Fatalf("redistest: cannot find libfaketime: run `make deps`")
	}
	clock := &Clock{server: s, file: filepath.Join(s.Dir, "clock")}
	clock.write(0)
	s.env = []string{
		// jemalloc reads the clock as it starts, and libfaketime allocates as it starts. Libc's malloc breaks the circle.
		"LD_PRELOAD=" + libraries[0] + " libc.so.6",
		"FAKETIME_TIMESTAMP_FILE=" + clock.file, "FAKETIME_CACHE_DURATION=1", "FAKETIME_DONT_FAKE_MONOTONIC=1",
	}
	s.Restart()
	return clock
}

// Step sets the clock so many seconds ahead of the machine's, or behind it, and waits until the server shows that.
func (c *Clock) Step(seconds int) {
	c.server.tb.Helper()
	c.write(seconds)
	await(c.server.tb, func(ctx context.Context) error {
		before := time.Now()
		shown, err := c.server.admin.Time(ctx).Result()
		shown = shown.Add(-time.Duration(seconds) * time.Second)
		if err == nil && (shown.Before(before.Truncate(time.Microsecond)) || shown.After(time.Now())) {
			return fmt.Errorf("the clock of %s is not %d s off", c.server.Addr, seconds)
		}
		return err
	})
}

// write renames, so that the server never reads half a file.
func (c *Clock) write(seconds int) {
	must(c.server.tb, os.WriteFile(c.file+".new", fmt.Appendf(nil, "%+d\n", seconds), 0o600))
	must(c.server.tb, os.Rename(c.file+".new", c.file))
}
