package hooks

import (
	"context"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
)

const (
	// A page grows and shrinks so that the hook takes about its pace's pageTime for it.
	firstPage, maxPage = 16, 2000
	deliveryTimeout    = 30 * time.Second
	// A hook that is this many entries behind when it is first seen is not waited for.
	farBehind = 64
)

// pace is how a kind of hook is fed.
type pace struct {
	pageTime, firstBackoff, maxBackoff time.Duration
	// linger lets events gather after a page that was not full. yield leaves the hook to another process that is feeding it.
	linger, yield time.Duration
}

var (
	handlePace = pace{pageTime: 200 * time.Millisecond, firstBackoff: 20 * time.Millisecond, maxBackoff: 2 * time.Second}
	// Nobody waits for a hook that sends. Its receiver may be far away, and each page costs the ledger two writes.
	sendPace = pace{
		pageTime: 5 * time.Second, firstBackoff: 250 * time.Millisecond, maxBackoff: 30 * time.Second,
		linger: 50 * time.Millisecond, yield: pollInterval,
	}
)

// consumer delivers one shard's events to one hook.
type consumer[Event any] struct {
	*Dispatcher[Event]
	consumerKey
	pace
	sale  journal.Sale
	sends bool

	mu      sync.Mutex
	running bool
	// The hook is to get the entries up to target, and has had those up to delivered.
	target, delivered int64
	behind, failing   bool
	changed           chan struct{} // closed, and replaced, when delivered, behind or failing changes
	stale             bool          // the cursor must be read again

	// Only the goroutine uses these.
	place    journal.Place
	skipped  []string
	pageSize int
	pause    time.Duration // before the next page
}

func newConsumer[Event any](d *Dispatcher[Event], key consumerKey, sale journal.Sale) *consumer[Event] {
	c := &consumer[Event]{Dispatcher: d, consumerKey: key, pace: handlePace, sale: sale, changed: make(chan struct{}), stale: true, pageSize: firstPage}
	if c.sends = d.store.Sends(key.hook); c.sends {
		c.pace = sendPace
	}
	return c
}

func (c *consumer[Event]) want(seq int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.target = max(c.target, seq); c.target > c.delivered && !c.running {
		c.running = c.pool.Go(c.run)
	}
}

// recheck takes in a cursor from SQL. If the consumer is idle and that is still behind, the database may have been restored.
func (c *consumer[Event]) recheck(cursor journal.HookCursor) {
	c.mu.Lock()
	if !c.running {
		c.stale, c.target, c.delivered = true, 0, min(c.delivered, cursor.Seq)
	}
	c.mu.Unlock()
	c.want(cursor.Head)
}

// waitMode says whether a caller waits for a hook that has fallen behind. Nobody waits for one that fails.
type waitMode int

const (
	unlessBehind waitMode = iota
	evenIfBehind
)

// await returns when the hook has had seq, or is no longer worth waiting for.
func (c *consumer[Event]) await(ctx context.Context, seq int64, deadline time.Time, mode waitMode) {
	var timeout <-chan time.Time
	for {
		c.mu.Lock()
		delivered, changed := c.delivered >= seq, c.changed
		givesUp := c.failing || !c.running || (c.behind && mode == unlessBehind)
		c.mu.Unlock()
		if delivered || givesUp {
			return
		}
		if timeout == nil {
			timeout = time.After(time.Until(deadline))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		case <-timeout:
			c.update(func() { c.behind = true })
			return
		}
	}
}

func (c *consumer[Event]) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *consumer[Event]) run() {
	life, logger := c.pool.Life, c.pool.Engine.Config().Logger
	for failures, running := 0, true; running; {
		before := c.place
		c.turns[c.hook] <- struct{}{}
		exhausted, err := c.deliverPage(life)
		<-c.turns[c.hook]
		if c.pause > 0 {
			_ = engine.Sleep(life, c.pause)
			c.pause = 0
		}

		switch {
		case err != nil && life.Err() == nil:
			if failures++; failures == 1 {
				logger.Error("a hook is failing, and falls behind", "hook", c.hook, "sale", c.sale.Name, "shard", c.shard.Index, "error", err)
			}
		case err == nil && failures > 0 && c.place != before:
			failures = 0
			logger.Info("a hook is getting events again", "hook", c.hook, "sale", c.sale.Name, "shard", c.shard.Index)
		}
		c.update(func() {
			c.delivered, c.failing = c.place.Seq, err != nil
			if exhausted {
				c.target = min(c.target, c.delivered)
			}
			c.stale = c.stale || err != nil
			running = c.delivered < c.target && life.Err() == nil
			c.running, c.behind = running, running && (c.behind || c.failing)
		})
		if err != nil {
			_ = engine.Sleep(life, min(c.firstBackoff/2<<min(failures, 10), c.maxBackoff))
		}
	}
}
