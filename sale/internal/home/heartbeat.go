package home

import (
	"context"
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// BeatInterval is how often residents call Beat.
const BeatInterval = 500 * time.Millisecond

// Beat keeps a resident's heartbeat going, and has any other process see whether it has become one.
// It reports whether Redis had lost the marker, and so perhaps everything.
func (k *Keeper) Beat(ctx context.Context) (lost bool) {
	var resident string
	_ = k.locked(ctx, func(context.Context) error {
		if k.admitted.Load() {
			resident = k.residentOf
		}
		return nil
	})
	if resident == "" {
		_ = k.Admit(ctx) // Calls report the refusal.
		return false
	}

	// The ledger gets its beat first, and also while Redis is down: that is when another Redis must not take over.
	home, err := k.beatInLedger(ctx, resident)
	if errors.Is(err, journal.ErrMoved) {
		k.revokeAdmission(ctx, resident)
	}
	if err != nil {
		return false
	}
	stampCtx, cancel := context.WithTimeout(ctx, BeatInterval)
	defer cancel()
	before, err := k.stamp(stampCtx, resident, home)
	if before.exists() && before.home != resident {
		k.revokeAdmission(ctx, resident)
	}
	k.followPrimary(stampCtx, home)
	return err == nil && !before.exists()
}

// beatInLedger returns the home as it is afterwards, or ErrMoved if that is another now.
func (k *Keeper) beatInLedger(ctx context.Context, resident string) (journal.Home, error) {
	home, err := k.readHome(ctx)
	switch {
	case err != nil:
		return home, err
	case home.ID != resident:
		return home, journal.ErrMoved
	case home.Silence <= BeatInterval*3/4:
		return home, nil // Another resident has done it.
	}
	queryCtx, cancel := k.queryContext(ctx)
	defer cancel()
	if err := k.store.Beat(queryCtx, k.prefix(), resident); err != nil {
		return home, err
	}
	home.Beats++
	return home, k.locked(ctx, func(context.Context) error {
		k.lastBeat = home.Beats
		return nil
	})
}

// revokeAdmission has the next call ask again, unless this process has become a resident elsewhere meanwhile.
func (k *Keeper) revokeAdmission(ctx context.Context, from string) {
	_ = k.locked(ctx, func(context.Context) error {
		if k.residentOf == from {
			k.admitted.Store(false)
		}
		return nil
	})
}

// Leave ends the heartbeat at once if this process kept it last, so that the next need not wait for silence.
func (k *Keeper) Leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, BeatInterval)
	defer cancel()
	_ = k.locked(ctx, func(ctx context.Context) error {
		if k.lastBeat == 0 {
			return nil
		}
		if home, err := k.readHome(ctx); err != nil || home.Beats != k.lastBeat {
			return err
		}
		return k.store.Leave(ctx, k.prefix(), k.residentOf)
	})
}
