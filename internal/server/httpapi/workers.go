package httpapi

import "context"

const maxIdleWorkers = 2 * maxBatchCalls

// workers run each task at once, on a goroutine that has run one before if any is
// idle. A new one grows its stack several times, which costs as much as a call's JSON.
type workers struct {
	tasks   chan func()
	idle    quota
	stopped <-chan struct{}
}

// newWorkers keeps idle goroutines until ctx ends.
func newWorkers(ctx context.Context) *workers {
	return &workers{tasks: make(chan func()), idle: quota{most: maxIdleWorkers}, stopped: ctx.Done()}
}

func (w *workers) run(task func()) {
	select {
	case w.tasks <- task:
	default:
		go w.work(task)
	}
}

func (w *workers) work(task func()) {
	for task(); w.idle.take(1); task() {
		select {
		case task = <-w.tasks:
			w.idle.give(1)
		case <-w.stopped:
			return
		}
	}
}
