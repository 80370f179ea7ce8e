package sale

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// errSlowLedger is a wait that timed out although nothing failed.
var errSlowLedger = errors.New("the ledger has not caught up, or the sale is being rebuilt")

// receipt is a wait for the ledger to reach a position in Redis's history.
type receipt struct {
	position
	// drain waits for the shard to be whole, and for its head at that time, whatever its id.
	drain bool
	// frozen fails a drain as soon as the shard is not.
	frozen bool

	looked bool  // the copier has compared it with a cursor
	behind bool  // that cursor was already past it
	epoch  int64 // that cursor's, for a drain

	once      sync.Once
	timer     *time.Timer
	done      chan struct{}
	committed bool // false if the history went another way
	err       error
}

func (r *receipt) settle(committed bool, err error) {
	r.once.Do(func() {
		r.committed, r.err = committed, err
		close(r.done)
	})
}

func (r *receipt) settled() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// drained reports whether a round has ended a drain. In a busy sale, others may move
// the cursor past every page of a slow process, whose next page then proves as much.
func (r *receipt) drained(page *logPage, found, left journal.Cursor) bool {
	if page.status == statusLoading || found.Epoch != page.epoch {
		return false
	}
	if !r.looked || r.epoch != page.epoch || r.seq > page.head {
		r.looked, r.epoch, r.seq = true, page.epoch, max(page.head, found.Seq)
	}
	return r.seq <= page.base.seq || r.seq <= left.Seq && page.follows(found)
}

func (r *receipt) wait(ctx context.Context) error {
	if ended := ctx.Done(); ended != nil {
		select {
		case <-r.done:
		case <-ended:
			return ctx.Err()
		}
	}
	<-r.done
	return r.err
}

// submit hands a receipt to the copier, which settles it within the client's timeout.
func (c *copier) submit(r *receipt) *receipt {
	r.done = make(chan struct{})
	r.timer = time.AfterFunc(c.sales.engine.Config().Timeout, func() {
		if trouble := c.trouble.Load(); trouble != nil {
			r.settle(false, trouble.err)
		}
		r.settle(false, engine.Unavailable(fmt.Errorf("sale %q: %w", c.view.Name, errSlowLedger)))
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, r)
	select {
	case c.submitted <- struct{}{}:
	default:
	}
	if !c.start() {
		r.settle(false, engine.ErrClosed)
	}
	return r
}

// verify reports whether an answer holds: the state that gave it is committed,
// and lacked nothing that was acknowledged before since. before is the cursor as
// it was known when the request was sent. If the answer does not hold, running
// the request again gives one that can.
func (c *copier) verify(ctx context.Context, o *outcome, before *sighting, since time.Time) (bool, error) {
	if seen := c.seen.Load(); seen.Seq == o.seq && seen.EntryID == o.id && (o.wrote || !seen.at.Before(since)) {
		return true, nil
	}
	o.submit.Do(func() { o.receipt = c.submit(&receipt{position: o.position}) })
	if err := o.receipt.wait(ctx); err != nil || !o.receipt.committed {
		return false, err
	}
	// A cursor past the answer may only mean that others have written since.
	return o.wrote || !o.receipt.behind || before.Seq <= o.seq && !before.at.Before(since), nil
}

// drain waits until the shard is whole in Redis, and all that it holds now is in the ledger.
func (c *copier) drain(ctx context.Context) error {
	return c.submit(&receipt{drain: true}).wait(ctx)
}

// drainFully is drain for as long as the work takes.
func (c *copier) drainFully(ctx context.Context) error {
	for {
		if err := c.drain(ctx); !errors.Is(err, errSlowLedger) {
			return err
		}
	}
}

// awaitRecovery returns at once unless the last attempt to copy failed.
func (c *copier) awaitRecovery(ctx context.Context) error {
	if c.trouble.Load() == nil {
		return nil
	}
	return c.drain(ctx)
}
