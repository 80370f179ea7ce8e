package ledger

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
	"github.com/stockade-go/stockade/sale"
)

// ErrEventRejected is for a Hook's Send to wrap when the receiver works, but objects to one of the events.
var ErrEventRejected = errors.New("the receiver rejected an event")

const (
	maxSending  = 8 // calls of one hook
	sendTimeout = 20 * time.Second
	// sendLease keeps other processes from sending the same events. Unlike a lock, it takes no connection.
	sendLease = 25 * time.Second
	// releaseTimeout is for ending a lease, which is worth trying even while the process stops.
	releaseTimeout = 2 * time.Second
)

func (s *store) Sends(hook string) bool { return s.hooks[hook] != nil && s.hooks[hook].Send != nil }

// send is Deliver for a hook with Send.
func (s *store) send(ctx context.Context, hook *ownHook, shard journal.Shard, from, to journal.Place, events []sale.Event) error {
	update := func(ctx context.Context, change backend.Statement, condition string) error {
		change.SQL = "UPDATE stockade_hook_cursors SET " + change.SQL + ofHookAt + condition
		change.Args = append(change.Args, shard.Sale, shard.Index, hook.Name, from.Seq, from.Events)
		return s.write(ctx, func(tx *sql.Tx) error { return s.move(ctx, tx, change) })
	}
	// The time runs from before the lease does, so Send ends first.
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	lease := statement("lease_until_ms = "+s.db.NowMillis+" + ?", sendLease.Milliseconds())
	if err := update(sending, lease, " AND lease_until_ms <= "+s.db.NowMillis); err != nil {
		return err
	}
	var failure error
	if len(events) > 0 {
		failure = hook.call(sending, nil, events)
	}

	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if failure == nil {
		return update(ctx, statement("seq = ?, events = ?, lease_until_ms = 0, failure = NULL, failed_event = NULL", to.Seq, to.Events), "")
	}
	_ = update(ctx, statement("lease_until_ms = 0"), "") // It runs out otherwise.
	if errors.Is(failure, ErrEventRejected) {
		return &journal.HookError{Err: failure}
	}
	return failure
}

// checkHookKinds refuses a name that is known as the other kind of hook, as each would get only some of the events.
func (s *store) checkHookKinds(ctx context.Context) error {
	senders, err := selectColumn[string](ctx, s, s.readers, statement("SELECT hook FROM stockade_hooks WHERE sends = TRUE"))
	if err != nil {
		return err
	}
	for name := range s.hooks {
		if slices.Contains(senders, name) != s.Sends(name) {
			return engine.Invalidf("the name %q cannot be both a webhook's, or a hook's with Send, and a hook's with Handle; "+
				"choose another, or remove the one that the ledger knows", name)
		}
	}
	return nil
}
