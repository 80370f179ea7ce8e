package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// HookHealth is how far one of the ledger's hooks has got in a sale.
type HookHealth struct {
	Name string
	// Behind is how many entries of the log it has yet to get. An entry has the events of one batch of calls.
	Behind int64
	// Lag is the age of the oldest of them.
	Lag time.Duration
	// Failure is the text of its last error, until it gets further. Event is the id of the event at fault, if that is known.
	Failure, Event string
}

func eventsForHooks(sale journal.Sale, shard int, entry journal.Entry) ([]Event, error) {
	if sale.IsRehearsal() {
		return nil, nil
	}
	return eventsOf(sale, shard, entry)
}

func (s *Sales) hookHealth(ctx context.Context, v *shard.Sale) (hooks []HookHealth, err error) {
	cursors, err := s.store.HookCursors(ctx, v.ID)
	if err != nil {
		return nil, problem.Ledger(err)
	}
	slices.SortStableFunc(cursors, func(a, b journal.HookCursor) int { return strings.Compare(a.Hook, b.Hook) })
	for _, cursor := range cursors {
		if len(hooks) == 0 || hooks[len(hooks)-1].Name != cursor.Hook {
			hooks = append(hooks, HookHealth{Name: cursor.Hook})
		}
		hook := &hooks[len(hooks)-1]
		if hook.Failure == "" {
			hook.Failure, hook.Event = cursor.Failure, cursor.FailedEvent
		}
		if cursor.Seq >= cursor.Head {
			continue
		}
		hook.Behind += cursor.Head - cursor.Seq
		oldest, err := v.Shards[cursor.Shard.Index].Entries(ctx, cursor.Seq, 1)
		if err != nil {
			return nil, err
		} else if len(oldest) > 0 {
			hook.Lag = max(hook.Lag, time.Since(timeOf(oldest[0].TimeMS)))
		}
	}
	return hooks, nil
}

// SkipEvent has a hook pass over an event that it can never take. The ledger records that, and
// the feed and other hooks still have the event. Any process can do it, also after the sale is deleted.
func (s *Sales) SkipEvent(ctx context.Context, hook, eventID string) error {
	if s.store == nil {
		return engine.Invalidf("hooks need a ledger")
	}
	ctx, cancel := s.pool.QueryContext(ctx)
	defer cancel()
	var in journal.Shard
	var seq int64
	_, _ = fmt.Sscanf(eventID, "%d-%d-%d-", &in.Sale, &in.Index, &seq) // The event is then looked for, which shows any mistake.
	entries, err := s.pool.Log.Entries(ctx, in, max(seq-1, 0), 1)
	if err != nil && !errors.Is(err, journal.ErrNoSale) {
		return problem.Ledger(err)
	}
	var events []Event
	if len(entries) > 0 {
		if events, err = eventsOf(journal.Sale{ID: in.Sale}, in.Index, entries[0]); err != nil {
			return err
		}
	}
	number := slices.IndexFunc(events, func(event Event) bool { return event.ID == eventID })
	if number < 0 {
		return engine.Invalidf("the ledger has no event with the id %.100q", eventID)
	}

	cursors, err := s.store.HookCursors(ctx, in.Sale)
	i := slices.IndexFunc(cursors, func(c journal.HookCursor) bool { return c.Hook == hook && c.Shard == in })
	if i < 0 {
		return cmp.Or(problem.Ledger(err), fmt.Errorf("%w %.130q", ErrUnknownHook, hook))
	}
	skipped, err := s.store.Skipped(ctx, hook, in)
	if err != nil || slices.Contains(skipped, eventID) {
		return problem.Ledger(err)
	}
	if at := cursors[i].Place; at.Seq >= seq || at.Seq == seq-1 && at.Events > int64(number) {
		return engine.Invalidf("the hook %q has already had that event", hook)
	}
	return problem.PartlyDone(problem.Ledger(s.store.Skip(ctx, hook, in, eventID)))
}

// RemoveHook forgets a hook that no process has any more, so that nothing waits for it or is
// kept for it. It refuses one that this process has. Another process that still has it stops
// running it, and starts it again, from the first event, when it next opens the ledger.
func (s *Sales) RemoveHook(ctx context.Context, hook string) error {
	if err := checkName("the hook's name", hook); err != nil {
		return err
	} else if s.store == nil {
		return engine.Invalidf("hooks need a ledger")
	} else if slices.Contains(s.store.OwnHooks(), hook) {
		return engine.Invalidf("this process still has the hook %q; take it out of every process first", hook)
	}
	ctx, cancel := context.WithTimeout(ctx, shard.LongQuery)
	defer cancel()
	known, err := s.store.RemoveHook(ctx, hook)
	if err == nil && !known {
		return fmt.Errorf("%w %q", ErrUnknownHook, hook)
	}
	return problem.PartlyDone(problem.Ledger(err))
}

// needHooksServed returns ErrUncopied if a hook, in any process, has yet to get some of a sale that takes no more calls.
func (s *Sales) needHooksServed(ctx context.Context, v *shard.Sale, seqs []int64, deadline time.Time) error {
	for index := 0; index < len(seqs) && s.hooks != nil; index++ {
		s.hooks.CatchUp(ctx, v.Sale, index, seqs[index], deadline)
	}
	hooks, err := s.hookHealth(ctx, v)
	if i := slices.IndexFunc(hooks, func(h HookHealth) bool { return h.Behind > 0 }); i >= 0 {
		return fmt.Errorf("%w: the hook %q has not had all of the sale's events; run a process that has it first", ErrUncopied, hooks[i].Name)
	}
	return err
}
