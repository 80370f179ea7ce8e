package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/stockade-go/stockade/sale/internal/replica"
)

var (
	background = context.Background()
	errTimeout = errors.New("no reply")
)

// process runs a real replica, and is its replica.Host.
type process struct {
	*world
	id      int
	replica *replica.Replica
	route   *server

	stepper *task
	woken   bool
	asleep  bool
	alarm   *event

	stalledUntil, cutOffUntil time.Duration
	calls                     int // in flight
	dead                      bool
}

func (w *world) startProcess() *process {
	w.lastProcess++
	p := &process{world: w, id: w.lastProcess, route: w.primary}
	p.replica = replica.New(redisLog{p}, sqlLedger{p}, p, ticketTimeout)
	p.stepper = w.spawn(p, p.stepForEver)
	return p
}

func (p *process) stepForEver() {
	for {
		p.woken, p.stepper.began = false, p.now
		wait := p.replica.Step(background)
		if wait == 0 || p.woken {
			p.sleep(0)
			continue
		}
		if p.asleep = true; wait != replica.Idle {
			p.alarm = p.after(wait, p.Wake)
		}
		p.park()
	}
}

// Now never gives the same time twice, like a fine clock.
func (p *process) Now() time.Time {
	p.now++
	return time.Unix(0, int64(p.now))
}

func (p *process) Wake() {
	if p.woken = true; p.asleep {
		if p.asleep = false; p.alarm != nil {
			p.alarm.cancel()
		}
		p.resumeAfter(p.upTo(ms/20), p.stepper)
	}
}

func (p *process) Wait(_ context.Context, done <-chan struct{}) error {
	p.await(done)
	return nil
}

func (p *process) After(d time.Duration, f func()) func() bool { return p.after(d, f).cancel }

func (p *process) NoticeTimeout() time.Duration {
	if !p.subscribes() {
		return 2 * ms
	}
	return patience + p.upTo(patience)
}

// subscribes is false for some processes, which then hear no notices and must ask.
func (p *process) subscribes() bool { return !p.lossy || p.id%3 != 0 }

// exchange has a server run effect, and waits for the reply. After an error, the effect may have run, may yet run, or may never.
func (p *process) exchange(usual time.Duration, effect func()) error {
	there, back := usual/4+p.upTo(usual/2), usual/4+p.upTo(usual/2)
	if !p.chance(p.lossRate) {
		p.after(there, effect)
		p.sleep(there + back)
		return nil
	}
	switch p.IntN(5) {
	case 0: // the request is slow
		there += p.anyScale(maxDelay)
	case 1: // the reply is slow
		back += p.anyScale(maxDelay)
	case 2: // the request is lost
		p.sleep(p.anyScale(maxDelay))
		return errTimeout
	case 3: // the reply is lost
		p.after(there, effect)
		p.sleep(there + p.anyScale(maxDelay))
		return errTimeout
	case 4: // the request lands after its sender has given up
		gaveUp := p.anyScale(maxDelay)
		p.after(gaveUp+p.anyScale(maxDelay), effect)
		p.sleep(gaveUp)
		return errTimeout
	}
	p.after(there, effect)
	p.sleep(there + back)
	return nil
}
