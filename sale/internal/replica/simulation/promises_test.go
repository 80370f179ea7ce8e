package simulation

import (
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

type promise string

const (
	neverOversold         promise = "never oversold"
	nothingTwice          promise = "nothing happens twice"
	neverLost             promise = "an answer rests on what is committed"
	neverStale            promise = "an answer lacks nothing that was acknowledged before its call"
	refusedStaysOut       promise = "a refused order never appears"
	markedIsKept          promise = "only an operator erases committed history that SQL lacks"
	haltsNeedARestore     promise = "no halt without a restore"
	goneNeedsADelete      promise = "only a deleted sale is gone"
	inspectChangesNothing promise = "Inspect changes nothing"
	syncCatchesUp         promise = "after Sync, each store has what the other had"
	answersInTime         promise = "without faults, every call is answered in time"
	comesToRest           promise = "without calls, the log is committed and trimmed, and steps stop"
	noPanic               promise = "no panic"
)

type violation struct {
	broken promise
	detail string
}

// checkCommit sees each entry as SQL takes it.
func (w *world) checkCommit(entry journal.Entry, before *state) {
	r := requestIn(entry)
	switch refusal, wasRefused := w.refusals[r.id]; {
	case r.units == 0:
	case before.has(r.id):
		w.violate(nothingTwice, "request %d", r.id)
	case before.available()+r.units < 0:
		w.violate(neverOversold, "by request %d", r.id)
	case wasRefused && w.restores == 0 && w.shutsOut(refusal, w.authors[entry.Position]):
		w.violate(refusedStaysOut, "request %d", r.id)
	}
}

// shutsOut reports whether a refusal must keep another attempt at the order out of the ledger. A request that
// reaches Redis afterwards is a new one. Another call's attempt on another primary is shut out
// only by a successor that came afterwards and by an election, whose silence makes it write a barrier.
func (w *world) shutsOut(refusal, other attempt) bool {
	noticedFailover := w.lastSudden <= other.server && other.server < refusal.server && other.at < w.servers[refusal.server-1].promoted
	return other.at < refusal.at && (other.call == refusal.call || other.server == refusal.server || noticedFailover)
}

func (w *world) checkAnswer(c *call, answer outcome, err error) {
	if w.checkError(err); err != nil || c.writesBehind {
		return
	}
	at := answer.reply.Position
	var committed state
	if row := w.everCommitted[at]; row != nil {
		committed = row.state
	} else if at.Seq > 0 {
		w.violate(neverLost, "request %d was answered from %v, which SQL never had", c.id, at)
	}
	switch {
	case answer.reply.Wrote && w.lastRestore < c.began && !w.sql.has(at):
		w.violate(neverLost, "request %d wrote %v after the restore, and SQL lacks it", c.id, at)
	case w.restores > 0:
	case answer.state != committed:
		w.violate(neverLost, "Redis had %v at %v, and SQL %v", answer.state, at, committed)
	case at.Seq < c.floor:
		w.violate(neverStale, "request %d was answered from entry %d, after another from %d", c.id, at.Seq, c.floor)
	}
	w.acknowledged = max(w.acknowledged, at.Seq)
	if w.seen.answers++; answer.refused {
		w.seen.refusals++
		w.refusals[c.id] = answer.by
	}
}

func (w *world) checkError(err error) {
	if errors.Is(err, problem.ErrHalted) {
		w.checkHalt()
	}
	if errors.Is(err, problem.ErrGone) && !w.wasGone {
		w.violate(goneNeedsADelete, "%v", err)
	}
}

func (w *world) checkHalt() {
	if w.restores == 0 {
		w.violate(haltsNeedARestore, "it halted")
	}
}

// checkErasure sees a shard that a step is about to erase. The step
// cannot know of a store that was swapped, or a mark that was moved, after it began.
func (w *world) checkErasure(s *shard, stepBegan time.Duration) {
	w.seen.loads++
	couldKnow := max(w.lastRestore, w.lastFork, s.markedAt) < stepBegan
	isOnlyCopy := !w.sql.has(s.mark) && s.mark.Seq > w.sql.Pruned
	if couldKnow && isOnlyCopy && !w.sql.Deleted {
		w.violate(markedIsKept, "the mark was %v, and the cursor is %v", s.mark, w.sql.Position)
	}
}

// checkRest sees the stores when nothing is left to happen.
func (w *world) checkRest() {
	redis := w.primary
	switch {
	case w.sql.Deleted && redis.exists:
		w.violate(comesToRest, "the deleted sale is still in Redis")
	case w.sql.Deleted || !w.sql.Exists:
	case !w.wroteSinceCalm:
		// What a dead process has left undone waits for the next write or background visit.
	case redis.head != w.sql.Position || redis.epoch != w.sql.Epoch || redis.mark != redis.head:
		w.violate(comesToRest, "Redis has e%d from %v to %v, and SQL e%d %v", redis.epoch, redis.mark, redis.head, w.sql.Epoch, w.sql.Position)
	case redis.state != w.sql.stateAt(w.sql.Seq):
		w.violate(neverLost, "Redis ends with %v, and SQL with %v", redis.state, w.sql.stateAt(w.sql.Seq))
	}
}
