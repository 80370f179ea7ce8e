package faulttest

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade/sale"
)

const (
	accepted    = ""
	soldOut     = "sold_out"
	unavailable = "unavailable"
	unknown     = "outcome_unknown"

	orderID = "the-cart"

	callersPerSeller = 8
	// thinkTime keeps a crowd from starving the tests that run beside it.
	thinkTime = 5 * time.Millisecond
)

// told is the last answer that each buyer had. Every buyer orders once.
type told struct {
	buyers atomic.Int64

	mu      sync.Mutex
	answers map[string]Answer
}

func (t *told) newBuyer() string { return fmt.Sprint("buyer", t.buyers.Add(1)) }

func request(buyer string, quantity int64) sale.Request {
	return sale.Request{Buyer: buyer, ID: orderID, Lines: []sale.Line{{SKU: sku, Quantity: quantity}}}
}

// ask orders for a buyer and notes the answer. An outage settles no earlier doubt.
func (t *told) ask(order func(sale.Request) Answer, buyer string, quantity int64) Answer {
	answer := order(request(buyer, quantity))
	t.mu.Lock()
	defer t.mu.Unlock()
	if earlier, asked := t.answers[buyer]; asked && answer.Code == unavailable && earlier.Code != unavailable {
		answer.Code = earlier.Code
	}
	t.answers[buyer] = answer
	return answer
}

func (t *told) snapshot() map[string]Answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.answers)
}

// crowd keeps ordering from one seller.
type crowd struct {
	t    *testing.T
	stop func() // returns when every call has

	mu      sync.Mutex
	counts  map[string]int // by code
	last    Answer
	longest time.Duration // of a call; for the log only
}

func (r *rig) crowd(at *seller) *crowd {
	c := &crowd{t: r.t, counts: map[string]int{}}
	var stopped atomic.Bool
	var callers sync.WaitGroup
	for range callersPerSeller {
		callers.Go(func() {
			for buyer := r.newBuyer(); !stopped.Load(); time.Sleep(thinkTime) {
				began := time.Now()
				answer := r.ask(at.order, buyer, 1)
				c.mu.Lock()
				c.longest = max(c.longest, time.Since(began))
				c.counts[answer.Code]++
				c.last = answer
				c.mu.Unlock()
				if answer.Code != unknown {
					buyer = r.newBuyer()
				}
			}
		})
	}
	c.stop = func() {
		stopped.Store(true)
		callers.Wait()
	}
	r.crowds = append(r.crowds, c)
	r.t.Cleanup(func() {
		at.Kill()
		c.stop()
	})
	return c
}

// await returns when so many more answers with a code have come.
func (c *crowd) await(code string, more int) {
	c.t.Helper()
	c.mu.Lock()
	want := c.counts[code] + more
	c.mu.Unlock()
	eventually(c.t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.counts[code] < want {
			return fmt.Errorf("waiting for %d answers %q; there are %v, and the last was %+v", want, code, c.counts, c.last)
		}
		return nil
	})
}

// awaitOrders returns when every crowd has had orders accepted that it sent after this call.
func awaitOrders(crowds ...*crowd) {
	for _, c := range crowds {
		c.t.Helper()
		c.await(accepted, 5*callersPerSeller)
	}
}

// wantOnlyAccepted stops all crowds, and checks that these have had no other answer.
func (r *rig) wantOnlyAccepted(crowds []*crowd) {
	r.t.Helper()
	r.stopCrowds()
	for _, c := range crowds {
		r.t.Logf("the longest of %d calls took %v", c.counts[accepted], c.longest)
		if len(c.counts) != 1 || c.counts[accepted] == 0 {
			r.t.Errorf("the answers were %v, want all accepted", c.counts)
		}
	}
}

func (t *told) countTold(code string) (buyers int) {
	for _, answer := range t.snapshot() {
		if answer.Code == code {
			buyers++
		}
	}
	return buyers
}
