package shard

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// A shard that has been written to is visited within this time, and the visit finds out when the next is due.
	firstVisit = time.Second
	// A visit that has not ended after this long is given to another process.
	visitLease = 3 * time.Second
	hintDelay  = 100 * time.Millisecond
)

// NoVisit is the delay of a shard that needs none.
const NoVisit time.Duration = -1

// dueKey is the index of the shards that need a visit: see lua/entry/due.lua.
func (p *Pool) dueKey() string { return p.Engine.Key("sales", "due") }

func dueMember(name string, index int) string { return strconv.Itoa(index) + "\t" + name }

// hints gathers this process's additions to that index, so that a call to Redis serves many.
type hints struct {
	pool *Pool
	mu   sync.Mutex
	due  map[string]time.Time
}

// hint asks for a visit after a write: holds must expire, and entries be committed if this process dies.
func (s *Shard) hint(o *Outcome) {
	delay := firstVisit
	if o.NextDeadlineMS > 0 {
		delay = min(delay, time.Duration(o.NextDeadlineMS-o.NowMS)*time.Millisecond)
	} else if s.Replica == nil {
		return
	}
	now := time.Now()
	asked := time.UnixMicro(s.hintedUS.Load())
	if due := now.Add(max(delay, hintDelay)); asked.Before(now.Add(hintDelay/2)) || due.Add(hintDelay).Before(asked) {
		s.hintedUS.Store(due.UnixMicro())
		s.pool.hints.add(s, due)
	}
}

func (h *hints) add(s *Shard, due time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.due == nil {
		h.due = map[string]time.Time{}
		time.AfterFunc(hintDelay, func() { h.flush(h.pool.Life) })
	}
	member := dueMember(s.Sale.Name, s.Index)
	if earlier, asked := h.due[member]; !asked || due.Before(earlier) {
		h.due[member] = due
	}
}

// flush leaves a hint that cannot be stored to the slow pass.
func (h *hints) flush(ctx context.Context) {
	h.mu.Lock()
	var pairs []string
	for member, due := range h.due {
		pairs = append(pairs, member, strconv.FormatInt(max(time.Until(due).Milliseconds(), 0), 10))
	}
	h.due = nil
	h.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, firstVisit)
	defer cancel()
	for some := range slices.Chunk(pairs, MaxFields) {
		_, _ = h.pool.scripts.due.Write(ctx, []string{h.pool.dueKey()}, append([]string{"hint"}, some...)...)
	}
}

// Visit is a shard that is due.
type Visit struct {
	Sale  string
	Index int
	// Next is for the visitor to set: the time until the next visit, or NoVisit.
	Next time.Duration

	lease string
}

// TakeDue returns up to limit shards that are due, and keeps other processes off them for a while.
func (p *Pool) TakeDue(ctx context.Context, limit int) (visits []Visit, err error) {
	reply, err := p.scripts.due.Write(ctx, []string{p.dueKey()}, "take", strconv.FormatInt(visitLease.Milliseconds(), 10), strconv.Itoa(limit))
	if err != nil {
		return nil, err
	}
	values, err := reply.List(2)
	if err != nil {
		return nil, err
	}
	for _, member := range values[1].Texts() {
		index, name, _ := strings.Cut(member, "\t")
		visit := Visit{Sale: name, lease: values[0].Text()}
		visit.Index, _ = strconv.Atoi(index)
		visits = append(visits, visit)
	}
	return visits, nil
}

// Reschedule ends visits that were taken together, or that were not taken from the index at all.
func (p *Pool) Reschedule(ctx context.Context, visits []Visit) error {
	var pairs []string
	for _, visit := range visits {
		delay := int64(-1)
		if visit.Next != NoVisit {
			delay = max(visit.Next.Milliseconds(), 0)
		}
		if delay >= 0 || visit.lease != "" {
			pairs = append(pairs, dueMember(visit.Sale, visit.Index), strconv.FormatInt(delay, 10))
		}
	}
	if len(pairs) == 0 {
		return nil
	}
	_, err := p.scripts.due.Write(ctx, []string{p.dueKey()}, append([]string{"finish", max(visits[0].lease, "0")}, pairs...)...)
	return err
}
