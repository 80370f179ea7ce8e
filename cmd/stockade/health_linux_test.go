package main

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// A limit on the size of the server's files fails its writes as a full disk does, and needs no mount.
func TestHealthWhenTheDiskIsFull(t *testing.T) {
	t.Parallel()
	w := startWatched(t, sqltest.NewSQLite(t), sale.Committed)
	var before unix.Rlimit
	w.check(unix.Prlimit(w.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &before))
	w.check(unix.Prlimit(w.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: before.Max}, nil))
	w.serverShows(health.Down, health.Down, health.LedgerUnwritable, health.PhaseUnavailable)
	w.awaitText("/v1/doctor", `"ready":false`)
	w.awaitText("/readyz", `"degraded"`, "the ledger cannot write")
	w.refusesOrders()
	w.serverShows(health.Down, health.Down, health.LedgerUnwritable, health.PhaseUnavailable)
	w.check(unix.Prlimit(w.cmd.Process.Pid, unix.RLIMIT_FSIZE, &before, nil))
	w.recovers()
}
