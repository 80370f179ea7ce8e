package simulation

import (
	"slices"
	"time"
)

// A fault is something that befalls the whole system at one moment. Those of single messages are in exchange and publish.
type fault func(*world)

var (
	processFaults = []fault{(*world).crash, (*world).closeOne, (*world).stall, (*world).cutOff, (*world).inspect, (*world).visit}
	redisFaults   = []fault{(*world).failOver, (*world).splitBrain, (*world).orderInDoubt, (*world).flush, (*world).rebuild, (*world).prune}
	sqlFaults     = []fault{(*world).restore, (*world).restore, (*world).restoreFenced, (*world).restoreDuringLoad, (*world).acceptLoss}
)

// leaderOrAny returns the place of a process: the leader's, if there is one.
func (w *world) leaderOrAny() int {
	if i := slices.IndexFunc(w.processes, func(p *process) bool { return p.id == w.primary.leader }); i >= 0 {
		return i
	}
	return w.IntN(len(w.processes))
}

func (w *world) replaceLeader() (old *process) {
	i := w.leaderOrAny()
	old, w.processes[i] = w.processes[i], w.startProcess()
	return old
}

func (w *world) crash() {
	p := w.replaceLeader()
	w.logf("p%d crashes", p.id)
	p.dead = true
}

// closeOne has a process finish its calls and leave.
func (w *world) closeOne() {
	p := w.replaceLeader()
	w.closing = append(w.closing, p)
	w.spawn(p, func() {
		for p.calls > 0 {
			w.sleep(w.upTo(ms + w.anyScale(20*ms)))
		}
		w.logf("p%d leaves", p.id)
		p.replica.Leave(background)
		p.dead = true
	})
}

// stall holds up all that a process sends to SQL, for a little longer than an election.
func (w *world) stall() {
	pick(&w.scheduler, w.processes...).stalledUntil = w.now + electionTime + w.anyScale(time.Second)
}

// cutOff makes all that a process sends to SQL fail for a time.
func (w *world) cutOff() { w.processes[w.leaderOrAny()].cutOffUntil = w.now + w.upTo(5*time.Second) }

// visit is the background pass over all sales.
func (w *world) visit() { pick(&w.scheduler, w.processes...).replica.Check() }

func (w *world) inspect()    { w.operate("inspect", (*process).inspect) }
func (w *world) rebuild()    { w.operate("rebuild", (*process).rebuild) }
func (w *world) acceptLoss() { w.operate("accept the loss", (*process).acceptLoss) }
func (w *world) deleteSale() { w.operate("delete", (*process).deleteSale) }

func (w *world) prune() { w.sql.Pruned = max(w.sql.Pruned, w.Int64N(w.sql.Seq+1)) }

// earlier picks one of the copies, most often a recent one.
func earlier[T any](w *world, copies []T) T {
	return copies[len(copies)-1-w.IntN(min(len(copies), 1<<w.IntN(8)))]
}

// promote makes a new primary of a stale replica or an old snapshot, after an
// election, or sooner, as a quick restart or an operator's failover does.
func (w *world) promote(then func(old *server)) {
	if w.chance(0.5) {
		w.stall() // so that entries of the old primary are still on their way to SQL afterwards
		w.burst(0, 5*ms)
	}
	snapshot, isSudden, gap := earlier(w, w.snapshots), w.chance(0.3), electionTime
	if isSudden {
		gap = w.anyScale(electionTime)
	}
	w.after(gap, func() {
		old := w.primary
		if isSudden {
			w.lastSudden = old.id + 1
		}
		w.primary, w.lastFork = &server{id: old.id + 1, promoted: w.now, shard: snapshot}, w.now
		w.servers = append(w.servers, w.primary)
		w.logf("r%d is promoted with e%d %v", w.primary.id, snapshot.epoch, snapshot.head)
		then(old)
		if len(w.sent) > 0 && w.chance(0.5) {
			// A client that has given up on one process tries another.
			pick(&w.scheduler, w.processes...).start(&call{request: w.sent[len(w.sent)-1]}, func(error) {})
		}
		w.burst(w.anyScale(100*ms), w.anyScale(100*ms))
	})
}

func (w *world) failOver() {
	dying := w.primary
	w.after(5*ms, func() {
		w.logf("r%d goes down", dying.id)
		dying.down = true
	})
	w.promote(func(old *server) { old.down = true })
}

// splitBrain leaves the old primary running, and some processes with it.
func (w *world) splitBrain() {
	w.promote(func(*server) {
		for _, p := range w.processes {
			if w.chance(0.5) {
				p.route = w.primary
			}
		}
	})
}

// orderInDoubt is a meeting that is too rare to leave to chance. An order takes a unit that only the old primary
// has, and is sent again to the new one, by its call or by another, while the old one's entries can still reach SQL.
func (w *world) orderInDoubt() {
	holder, seller := w.processes[0], w.processes[len(w.processes)-1]
	order := &call{request: w.newRequest(-1), losesFirstReply: true}
	holder.stalledUntil = w.now + 2*electionTime
	holder.start(&call{request: w.newRequest(1)}, func(error) {})
	w.after(ms, func() { seller.start(order, func(error) {}) })
	w.promote(func(*server) {
		if seller.route = w.primary; w.chance(0.5) {
			seller.start(&call{request: order.request}, func(error) {})
		}
	})
}

func (w *world) flush() {
	w.logf("r%d is flushed", w.primary.id)
	w.lastFork = w.now
	w.primary.shard = shard{occupant: pick(&w.scheduler, "", "", "", "an earlier sale")}
}

func (w *world) restore() {
	w.sql, w.lastRestore = earlier(w, w.backups), w.now
	if w.restores++; w.chance(0.03) {
		w.sql, w.wasGone = database{}, true // from before the sale
	}
	w.logf("SQL is restored to %+v", w.sql.Cursor)
}

// restoreDuringLoad lets two loads have the same epoch, and may leave the first half done.
func (w *world) restoreDuringLoad() {
	w.flush()
	w.burst(0, 20*ms)
	loader := pick(&w.scheduler, w.processes...)
	loader.replica.Check()
	w.after(w.upTo(12*ms), func() {
		if w.restore(); w.chance(0.5) {
			loader.cutOffUntil = w.now + w.anyScale(time.Second)
		}
	})
}

// restoreFenced restores a copy that had rebuilt a Redis of its own, so its epoch may be ahead.
func (w *world) restoreFenced() {
	if w.restore(); w.sql.Exists {
		w.sql.Epoch += 1 + w.Int64N(3)
		w.logf("and its epoch is %d", w.sql.Epoch)
	}
}
