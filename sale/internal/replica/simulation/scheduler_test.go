package simulation

import (
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
	"time"
)

const ms = time.Millisecond

// maxWork is several times the events that any schedule needs, so only a busy loop reaches it.
const maxWork = 30_000

// scheduler runs one thing at a time, in an order that only its seed decides.
type scheduler struct {
	*rand.Rand
	now     time.Duration
	events  []*event // the next is last
	tasks   []*task
	waiting []*task // for a channel
	running *task
	work    int

	trace     io.Writer
	violation *violation
	// watched, unless empty, is the only promise whose breach ends the run, if it can go on.
	watched promise
}

type event struct {
	at  time.Duration
	run func() // nil once it has run or been cancelled
}

// task is a goroutine of a process, as a coroutine.
type task struct {
	process *process
	next    func() (struct{}, bool)
	yield   func(struct{}) bool
	stop    func()
	awaits  <-chan struct{}

	inspects bool
	// began is when its current step of the replica did.
	began time.Duration
}

// unwind is the panic that ends a task.
type unwind struct{}

func (s *scheduler) after(d time.Duration, run func()) *event {
	e := &event{at: s.now + d, run: run}
	place := sort.Search(len(s.events), func(i int) bool { return s.events[i].at <= e.at })
	s.events = slices.Insert(s.events, place, e)
	return e
}

func (e *event) cancel() (wasPending bool) {
	wasPending, e.run = e.run != nil, nil
	return wasPending
}

func (s *scheduler) spawn(p *process, run func()) *task {
	t := &task{process: p}
	t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (unwind{}) {
				s.violate(noPanic, "%v", cause)
			}
		}()
		t.yield = yield
		run()
	})
	s.tasks = append(s.tasks, t)
	s.resumeAfter(0, t)
	return t
}

func (s *scheduler) resumeAfter(d time.Duration, t *task) *event {
	return s.after(d, func() {
		if !t.process.dead {
			s.running = t
			t.next()
		}
	})
}

// park suspends the running task until something resumes it.
func (s *scheduler) park() {
	if !s.running.yield(struct{}{}) {
		panic(unwind{})
	}
}

func (s *scheduler) sleep(d time.Duration) {
	s.resumeAfter(d, s.running)
	s.park()
}

func (s *scheduler) await(done <-chan struct{}) {
	s.running.awaits, s.waiting = done, append(s.waiting, s.running)
	s.park()
}

// run returns when nothing is left to happen, or a promise is broken.
func (s *scheduler) run() {
	for len(s.events) > 0 && s.violation == nil {
		e := s.events[len(s.events)-1]
		s.events = s.events[:len(s.events)-1]
		if run := e.run; e.cancel() {
			s.now = max(s.now, e.at)
			run()
			s.wakeWaiting()
		}
		if s.work++; s.work > maxWork {
			s.violate(comesToRest, "still busy")
		}
	}
	for _, t := range s.tasks {
		t.stop()
	}
}

func (s *scheduler) wakeWaiting() {
	s.waiting = slices.DeleteFunc(s.waiting, func(t *task) bool {
		select {
		case <-t.awaits:
			s.resumeAfter(s.upTo(ms/20), t)
			return true
		default:
			return false
		}
	})
}

func (s *scheduler) chance(p float64) bool { return s.Float64() < p }

func (s *scheduler) upTo(d time.Duration) time.Duration { return time.Duration(s.Int64N(int64(d) + 1)) }

// anyScale returns a time of up to d, which is as likely to be about a thousandth of that as about all of it.
func (s *scheduler) anyScale(d time.Duration) time.Duration { return s.upTo(d >> s.IntN(11)) }

func pick[T any](s *scheduler, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *scheduler) logf(format string, args ...any) {
	if s.trace != nil {
		_, _ = fmt.Fprintf(s.trace, "%10.4f %s\n", s.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (s *scheduler) violate(broken promise, format string, args ...any) {
	ignored := s.watched != "" && s.watched != broken && broken != comesToRest
	if s.violation == nil && !ignored {
		s.violation = &violation{broken, fmt.Sprintf("at %v: ", s.now) + fmt.Sprintf(format, args...)}
	}
}
