package simulation

import (
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// call is one call of the public API.
type call struct {
	request
	// writesBehind means that it does not wait for the ledger.
	writesBehind    bool
	losesFirstReply bool
	began           time.Duration
	// floor is the last entry that any answer had rested on when it began.
	floor int64
}

// attempt is a run of the script.
type attempt struct {
	call   *call
	at     time.Duration
	server int
}

// start runs a call in the background, and then tells how it ended.
func (p *process) start(c *call, ended func(error)) {
	p.calls++
	p.spawn(p, func() {
		c.began, c.floor = p.now, p.acknowledged
		answer, err := p.perform(c)
		if p.trace != nil {
			p.logf("p%d answers %v: refused=%t, %v", p.id, c.request, answer.refused, err)
		}
		p.checkAnswer(c, answer, err)
		p.calls--
		ended(err)
	})
}

// perform does what package sale does for a call.
func (p *process) perform(c *call) (outcome, error) {
	since, mayHaveRun := p.Now(), false
	for attempts := 0; p.now < c.began+callTimeout; attempts++ {
		if attempts > 1 {
			p.sleep(ms << min(attempts, 7))
		}
		if !c.writesBehind && p.replica.Trouble() != nil {
			if err := p.sync(); err != nil {
				return outcome{}, err
			}
		}
		before := p.replica.Known()
		answer, err := p.send(c, before.Cursor, mayHaveRun && p.planted != retryHasNoBarrier)
		switch {
		case err != nil:
			mayHaveRun = true
			continue
		case answer.problem != "":
			if err := p.sync(); err != nil {
				return outcome{}, err
			}
			continue
		case answer.reply.Wrote:
			mayHaveRun, p.wroteSinceCalm = true, true
			p.replica.Written(answer.reply, !c.writesBehind)
		}
		if c.writesBehind {
			return answer, nil
		}
		if holds, err := p.verify(answer.reply, before, since); holds || err != nil {
			return answer, err
		}
	}
	return outcome{}, errTimeout
}

func (p *process) send(c *call, known journal.Cursor, barrier bool) (answer outcome, err error) {
	err = p.onRedis(known, func(on *server, s script) {
		serverID := on.id
		if p.planted == failoverGoesUnnoticed {
			serverID = 0
		}
		answer = s.decide(c.request, barrier, serverID)
		answer.by = attempt{call: c, at: p.now, server: on.id}
		if answer.reply != nil && answer.reply.Wrote {
			p.authors[answer.reply.Position] = answer.by
		}
		if p.trace != nil {
			p.logf("p%d runs %v on r%d: %s refused=%t e%d %v", p.id, c.request, on.id, answer.problem, answer.refused, s.epoch, s.head)
			if answer.reply != nil && answer.reply.Wrote {
				p.logf("   and wrote it in role %d", answer.reply.Role)
			}
		}
	})
	if c.losesFirstReply {
		c.losesFirstReply = false
		p.sleep(p.upTo(2 * electionTime))
		return outcome{}, errTimeout
	}
	return answer, err
}

func (p *process) verify(reply *replica.Reply, before *replica.SeenCursor, since time.Time) (bool, error) {
	switch {
	case p.planted == answerBeforeCommit && reply.Wrote:
		return true, nil
	case p.planted == readsTrustAnOldCursor:
		since = time.Time{}
	}
	return p.replica.Verify(background, reply, before, since)
}

// sync is Sync, with a check of what that promises.
func (p *process) sync() error {
	began, redis, head, cursor := p.now, p.route, p.route.head, p.sql.Position
	err := p.replica.Sync(background)
	wasDisturbed := p.restores > 0 || p.lastFork >= began || p.route != redis || p.wasGone
	switch neverForked := p.lastFork == 0; {
	case err != nil || wasDisturbed:
	case redis.head.Seq < cursor.Seq:
		p.violate(syncCatchesUp, "Redis is at %v, and SQL was at %v", redis.head, cursor)
	case neverForked && !p.sql.has(head):
		p.violate(syncCatchesUp, "SQL is at %v, and Redis was at %v", p.sql.Position, head)
	}
	return err
}

// operate runs a command of an operator's, in a process of its own.
func (w *world) operate(name string, command func(*process) error) {
	p := w.startProcess()
	w.logf("p%d begins to %s", p.id, name)
	w.spawn(p, func() {
		err := command(p)
		w.logf("p%d has tried to %s: %v", p.id, name, err)
		w.checkError(err)
		p.replica.Leave(background)
		p.dead = true
	})
}

func (p *process) inspect() error {
	p.running.inspects = true
	_, err := p.replica.Inspect(background)
	return err
}

// rebuild closes the shard, so that any replica commits the rest of its log and loads it anew.
func (p *process) rebuild() error {
	if err := p.sync(); err != nil {
		return err
	}
	if err := (redisLog{p}).SetStatus(background, p.replica.Known().Epoch, replica.Open, replica.Loading); err != nil {
		return err
	}
	return p.sync()
}

// acceptLoss ends a halt, if there is one.
func (p *process) acceptLoss() error {
	if err := p.sync(); !errors.Is(err, problem.ErrHalted) {
		return err
	}
	p.seen.halts++
	if err := p.remove(true); err != nil {
		return err
	}
	return p.sync()
}

func (p *process) deleteSale() error {
	if err := p.sync(); err != nil {
		return err
	}
	if err := (redisLog{p}).SetStatus(background, p.replica.Known().Epoch, replica.Open, replica.Frozen); err != nil {
		return err
	}
	if err := p.sync(); err != nil {
		return err
	}
	seq, deleted := p.replica.Known().Seq, false
	err := sqlLedger{p}.changeSQL(func() {
		if deleted = p.sql.Exists && p.sql.Seq == seq; deleted {
			p.sql.Deleted, p.wasGone = true, true
		}
	})
	if diesHere := p.chance(0.3); err != nil || !deleted || diesHere {
		return err
	}
	return p.remove(true)
}
