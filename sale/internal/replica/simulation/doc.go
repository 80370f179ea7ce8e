// Package simulation tests package replica under seeded schedules of faults. It holds only tests.
//
// Real replicas run as coroutines in virtual time, against a Redis that mirrors the
// Lua scripts and a ledger that mirrors package journal. A seed decides everything:
//
//	go test ./sale/internal/replica/simulation                                  # a few thousand schedules
//	go test ./sale/internal/replica/simulation -timeout 0 -schedules 1000000    # the long run; -first skips seeds
//	go test ./sale/internal/replica/simulation -run Schedules/forks -trace 42   # one seed, event by event
package simulation
