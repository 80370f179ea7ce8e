package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

var errDown = errors.New("the server is down")

// redisLog is a process's replica.Log.
type redisLog struct{ *process }

// onRedis runs a script on the server that the process takes for the primary.
func (p *process) onRedis(known journal.Cursor, run func(*server, script)) error {
	target, sender, refused := p.route, p.running, false
	if stray := pick(&p.scheduler, p.servers...); stray != target && !stray.down && p.chance(p.lossRate) {
		target, p.lastFork = stray, p.now // another connection of its pool leads elsewhere
	}
	err := p.exchange(ms/4, func() {
		if refused = target.down; refused {
			return
		}
		before := target.shard
		run(target, script{shard: &target.shard, now: p.now, process: p.id, known: known, pageSize: p.pageSize})
		if sender.inspects && (before.mark != target.mark || before.leadsUntil != target.leadsUntil || before.status != target.status || before.epoch != target.epoch) {
			p.violate(inspectChangesNothing, "it changed Redis")
		}
		if target == p.primary {
			p.snapshots = append(p.snapshots, target.shard)
		}
	})
	if refused {
		p.route = p.primary
		return errDown
	}
	return err
}

func (l redisLog) Read(_ context.Context, known journal.Cursor, intent replica.Intent, notice *replica.Notice) (replica.Page, error) {
	if intent == replica.Peek && l.planted == peekTakesTheLead {
		intent = replica.Lead
	}
	var page replica.Page
	err := l.onRedis(known, func(on *server, s script) {
		if notice != nil {
			l.publish(on, *notice)
		}
		page = s.replicate(intent)
		if l.planted == markIsHidden {
			page.Mark = journal.Position{}
		}
		if l.trace != nil {
			l.logf("p%d %s on r%d, knowing e%d %v, notice %v: %s e%d missing=%t diverged=%t led=%t mark %v base %v head %v", l.id, intent, on.id,
				known.Epoch, known.Position, notice, page.Status, page.Epoch, page.Missing, page.Diverged, page.LedByAnother, page.Mark, page.Base, page.Head)
		}
	})
	if err != nil {
		return replica.Page{}, err
	}
	return page, nil
}

func (w *world) publish(on *server, notice replica.Notice) {
	if notice.Vacant && w.planted == leaderLeavesSilently {
		return
	}
	for _, p := range slices.Concat(w.processes, w.closing) {
		copies, delay := 1, w.upTo(ms/2)
		if w.chance(3 * w.lossRate) {
			copies, delay = w.IntN(3), w.anyScale(4*time.Second)
		}
		for i := range copies {
			w.after(delay<<i, func() {
				if p.route == on && p.subscribes() && !p.dead {
					p.replica.Hear(notice)
				}
			})
		}
	}
}

func (l redisLog) Reroute(context.Context) error {
	return l.exchange(ms/4, func() { l.route = l.primary })
}

func (l redisLog) SetStatus(_ context.Context, epoch int64, from, to replica.Status) error {
	if to == replica.Halted {
		l.checkHalt()
	}
	return l.onRedis(journal.Cursor{}, func(on *server, s script) {
		s.setStatus(epoch, from, to)
		l.logf("p%d sets e%d on r%d from %s to %s: %s", l.id, epoch, on.id, from, to, s.status)
	})
}

func (l redisLog) Remove(context.Context) error { return l.remove(false) }

func (p *process) remove(byOperator bool) error {
	began := p.running.began
	return p.onRedis(journal.Cursor{}, func(on *server, _ script) {
		p.logf("p%d removes the shard from r%d", p.id, on.id)
		if !byOperator {
			p.checkErasure(&on.shard, began)
		}
		on.shard = shard{occupant: on.occupant}
	})
}

func (l redisLog) ClearOccupant(context.Context, string) error {
	return l.onRedis(journal.Cursor{}, func(on *server, _ script) { on.occupant = "" })
}

func (l redisLog) Load(_ context.Context, fenced journal.Cursor) error {
	var tables state
	began, ok := l.running.began, true
	// The protocol assumes that a load notices, by the epoch, if it has read another copy of SQL than it fenced.
	var readAnotherCopy bool
	onRedis := func(step func(*shard) bool) error {
		return l.onRedis(journal.Cursor{}, func(on *server, s script) {
			ok = step(s.shard)
			l.logf("p%d loads e%d on r%d: %t, at step %d", l.id, fenced.Epoch, on.id, ok, s.lastStep)
		})
	}
	begin := func(s *shard) bool {
		if s.epoch < fenced.Epoch {
			l.checkErasure(s, began)
		}
		return s.beginLoad(fenced, l.now)
	}
	fill := func(s *shard) bool { return s.loadStep(fenced, 1, func(s *shard) { s.state = tables }) }
	finish := func(s *shard) bool { return s.loadStep(fenced, 2, func(s *shard) { s.status = replica.Open }) }
	readTables := func() { tables, readAnotherCopy = l.sql.stateAt(l.sql.Seq), l.sql.Position != fenced.Position }

	for _, step := range []func() error{
		func() error { return onRedis(begin) },
		func() error { return l.onSQL(readTables) },
		func() error { return onRedis(fill) },
		func() error { return l.onSQL(func() { ok = l.renew(fenced.Epoch, leaseTime) && !readAnotherCopy }) },
		func() error { return onRedis(finish) },
		func() error { return l.onSQL(func() { ok = l.renew(fenced.Epoch, 0) }) },
	} {
		if err := step(); err != nil {
			return err
		}
		if !ok {
			return replica.ErrOvertaken
		}
	}
	return nil
}
