package simulation

import (
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// As in lua/model/log.lua.
const sharedTime, leadTime, electionTime = time.Second, 250 * ms, time.Second

// server is a Redis primary, or one that thinks so.
type server struct {
	id       int // its replication id; a later server has a greater one
	promoted time.Duration
	down     bool
	shard
}

// shard mirrors the scripts, with the names that they use. A copy of it is a snapshot.
type shard struct {
	exists   bool
	occupant string
	state    state

	status     replica.Status
	epoch      int64
	mark, head journal.Position
	entries    []journal.Entry // after the mark
	lastStep   int
	primary    int
	// markedAt is for the checks alone.
	markedAt time.Duration

	writer, leader                                int
	written, sharedUntil, leadsUntil, frozenUntil time.Duration
}

// script is the arguments that calls share.
type script struct {
	*shard
	now     time.Duration
	process int
	known   journal.Cursor
	// pageSize stands for both MAX_TRIM and MAX_ENTRIES.
	pageSize int64
}

func (s script) running(until, longest time.Duration) bool {
	return until > s.now && until <= s.now+longest
}

func (s *shard) at(seq int64) journal.Position {
	if seq == s.mark.Seq {
		return s.mark
	}
	return s.entries[seq-s.mark.Seq-1].Position
}

func (s script) compare() (follows, diverged bool) {
	if s.known.Epoch < s.epoch || s.known.Epoch == s.epoch && s.known.Seq < s.mark.Seq {
		return false, false
	}
	diverged = s.known.Epoch > s.epoch || s.known.Seq > s.head.Seq || s.at(s.known.Seq) != s.known.Position
	return !diverged, diverged
}

func (s script) moveMark() {
	if trimmed := min(s.known.Seq-s.mark.Seq, s.pageSize); trimmed > 0 {
		s.mark, s.entries, s.markedAt = s.at(s.mark.Seq+trimmed), s.entries[trimmed:], s.now
	}
}

func (s script) currentStatus() replica.Status {
	if s.status == replica.Frozen && !s.running(s.frozenUntil, time.Minute) {
		return replica.Open
	}
	return s.status
}

func (s script) lead() { s.leader, s.leadsUntil = s.process, s.now+leadTime }

func (s script) assignRole() replica.Role {
	if s.writer != s.process && s.running(s.written+sharedTime, sharedTime) {
		s.sharedUntil = s.now + sharedTime
	}
	s.writer = s.process
	switch isLed := s.running(s.leadsUntil, leadTime); {
	case isLed && s.leader == s.process:
		return replica.Leader
	case isLed:
		return replica.Follower
	case s.running(s.sharedUntil, sharedTime):
		s.lead()
		return replica.Leader
	}
	return replica.Alone
}

func (s script) mayHaveFailedOver(serverID int) bool {
	if s.running(s.written+electionTime, electionTime) {
		return false
	}
	changed := s.primary != serverID
	s.primary, s.written = serverID, s.now
	return changed
}

// outcome is what a call of the business scripts gave.
type outcome struct {
	problem string
	reply   *replica.Reply
	refused bool
	state   state
	by      attempt
}

// decide mirrors lua/entry/batch.lua and read.lua, which end in lua/model/finish.lua.
func (s script) decide(r request, barrier bool, serverID int) outcome {
	if !s.exists {
		return outcome{problem: "missing"}
	}
	if status := s.currentStatus(); status != replica.Open {
		return outcome{problem: string(status)}
	}
	reply := &replica.Reply{Epoch: s.epoch, Position: s.head}
	if r.units == 0 {
		return outcome{reply: reply, state: s.state}
	}

	s.status = replica.Open
	if follows, _ := s.compare(); follows {
		s.moveMark()
	}
	refused := !s.state.has(r.id) && s.state.available()+r.units < 0
	if refused || s.state.has(r.id) {
		r = request{}
	}
	if r.units != 0 || barrier || s.mayHaveFailedOver(serverID) {
		s.state.apply(r)
		entry := newEntry(s.head, s.now, r)
		reply.Position, reply.Wrote, reply.Role = entry.Position, true, s.assignRole()
		s.head, s.written, s.entries = entry.Position, s.now, append(slices.Clip(s.entries), entry)
		if reply.Role != replica.Follower {
			reply.Entry = entry
		}
	}
	return outcome{reply: reply, refused: refused, state: s.state}
}

// replicate mirrors lua/entry/replicate.lua.
func (s script) replicate(intent replica.Intent) replica.Page {
	if !s.exists {
		return replica.Page{Missing: true, Occupant: s.occupant}
	}
	follows, diverged := s.compare()
	base := s.mark
	if follows {
		if base = s.known.Position; intent != replica.Peek && s.status != replica.Halted {
			s.moveMark()
		}
	}
	followsAnother := (intent == replica.Lead || intent == replica.Resign) && s.leader != s.process && s.running(s.leadsUntil, leadTime)
	hasWork := base.Seq < s.head.Seq && !diverged && intent != replica.Resign && !followsAnother
	if hasWork && intent != replica.Peek {
		s.lead()
	} else if s.leader == s.process && intent != replica.Peek {
		s.leader, s.leadsUntil = 0, 0
	}
	page := replica.Page{
		Diverged: diverged, Status: s.currentStatus(), Epoch: s.epoch,
		Mark: s.mark, Base: base, Head: s.head, LedByAnother: followsAnother,
	}
	if hasWork {
		page.Entries = s.entries[base.Seq-s.mark.Seq : min(s.head.Seq, base.Seq+s.pageSize)-s.mark.Seq]
	}
	return page
}

// setStatus mirrors lua/entry/control.lua.
func (s script) setStatus(epoch int64, from, to replica.Status) {
	if s.exists && s.epoch == epoch && (s.currentStatus() == from || s.currentStatus() == to) {
		s.status, s.frozenUntil = to, s.now+freezeTime
	}
}

// beginLoad and loadStep mirror lua/entry/restore.lua. False is any reply but ok.
func (s *shard) beginLoad(fenced journal.Cursor, now time.Duration) bool {
	if s.occupant != "" || s.epoch >= fenced.Epoch {
		return s.epoch == fenced.Epoch
	}
	*s = shard{exists: true, status: replica.Loading, epoch: fenced.Epoch, mark: fenced.Position, head: fenced.Position, markedAt: now}
	return true
}

func (s *shard) loadStep(fenced journal.Cursor, step int, load func(*shard)) bool {
	// Two copies of SQL can each fence the same epoch, so a load is known by its position too.
	isThisLoad := s.exists && s.epoch == fenced.Epoch && s.mark.ID == fenced.ID
	if !isThisLoad || step > s.lastStep+1 {
		return false
	}
	if step > s.lastStep {
		s.lastStep = step
		load(s)
	}
	return true
}
