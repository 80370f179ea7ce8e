package main

import (
	"math/rand/v2"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// otherFaults hit the workers, their connections and the database.
func (r *round) otherFaults() []fault {
	faults := []fault{
		{name: "Stockade killed", strike: r.replaceWorker, essential: true},
		{name: "Stockade paused past its leases", strike: r.pauseWorker, essential: true},
		{name: "reply lost", strike: r.onScriptCall((*redistest.Proxy).DropReply, 0), essential: true},
		{name: "reply late", strike: r.onScriptCall((*redistest.Proxy).DelayReply, lateness)},
		{name: "request late", strike: r.onScriptCall((*redistest.Proxy).HoldRequest, lateness)},
		{name: "request repeated", strike: r.onScriptCall((*redistest.Proxy).DeliverTwice, 0), repeats: true},
	}
	if r.db.server == nil {
		return faults
	}
	commit := map[string]string{"postgres": "commit", "mysql": "COMMIT"}[r.database]
	return append(faults,
		fault{name: "database killed", strike: r.restartDatabase, essential: r.number == 0, once: true},
		fault{name: "commit's reply lost", strike: func(*rand.Rand) bool { return struck(r.dbLink.DropReply(commit)) }},
	)
}

// lateness is the most that a message is late. A reply is awaited for two seconds.
const lateness = 3 * time.Second

func (r *round) replaceWorker(random *rand.Rand) bool {
	place := random.IntN(workerCount)
	r.killWorker(place)
	r.startWorker(place)
	return true
}

func (r *round) pauseWorker(random *rand.Rand) bool {
	w := pick(random, r.workers[:])
	w.Pause()
	pause(random, load.Lease*11/10, load.Lease*3/2)
	w.Resume()
	return true
}

func (r *round) restartDatabase(*rand.Rand) bool {
	r.administering.Lock()
	defer r.administering.Unlock()
	r.db.server.Restart()
	return true
}

// onScriptCall strikes the next script call of a feature, on each node. The next fault does not wait for a late message.
func (r *round) onScriptCall(arm func(*redistest.Proxy, string) *redistest.Fault, delay time.Duration) func(*rand.Rand) bool {
	return func(random *rand.Rand) bool {
		match := "\r\nstockade:" + pick(random, []string{"sale", "sale", "sale", "lock", "limit"}) + ":"
		release := time.Duration(random.Int64N(int64(delay) + 1))
		var faults []*redistest.Fault
		for _, node := range r.redis.nodes {
			f := arm(r.links[node], match)
			defer r.links[node].Disarm(f)
			time.AfterFunc(release, f.Release)
			faults = append(faults, f)
		}
		return struck(faults...)
	}
}

// struck reports whether any of the faults soon finds a request.
func struck(faults ...*redistest.Fault) bool {
	for range 100 {
		time.Sleep(10 * time.Millisecond)
		for _, f := range faults {
			select {
			case <-f.Matched():
				return true
			default:
			}
		}
	}
	return false
}
