package home

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/sale/internal/plain"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// marker is a ledger's field in Redis: see lua/entry/marker.lua. Without one, home is "".
type marker struct {
	home     string
	beats    int64
	database journal.Database
	age      time.Duration
}

// markerKey is the hash of the markers under a prefix.
func (k *Keeper) markerKey() string { return k.engine.Key("sales", "ledgers") }

func decodeMarker(reply plain.Reply, err error) (marker, error) {
	if err != nil {
		return marker{}, problem.Aside(err)
	}
	values, err := reply.List(2)
	if err != nil {
		return marker{}, err
	}
	parts := strings.SplitN(values[0].Text(), "\t", 4)
	if len(parts) < 4 {
		return marker{}, nil
	}
	beats, _ := strconv.ParseInt(parts[1], 10, 64)
	return marker{
		home: parts[0], beats: beats, database: journal.Database{Instance: parts[2], Address: parts[3]},
		age: time.Duration(values[1].Int()) * time.Millisecond,
	}, nil
}

func (k *Keeper) readMarker(ctx context.Context) (marker, error) {
	return decodeMarker(k.script.Read(ctx, k.markerKey(), k.store.ID()))
}

// stamp replaces the marker if it is missing or has the expected home, and returns it as it was.
func (k *Keeper) stamp(ctx context.Context, expected string, home journal.Home) (marker, error) {
	database := k.store.Database()
	text := fmt.Sprintf("%s\t%d\t%s\t%s", home.ID, home.Beats, strings.ReplaceAll(database.Instance, "\t", " "), database.Address)
	return decodeMarker(k.script.Write(ctx, []string{k.markerKey()}, k.store.ID(), expected, text))
}

func (k *Keeper) readHome(ctx context.Context) (journal.Home, error) {
	ctx, cancel := context.WithTimeout(ctx, k.engine.Config().Timeout)
	defer cancel()
	home, err := k.store.Home(ctx, k.prefix())
	return home, problem.Ledger(err)
}

func (k *Keeper) look(ctx context.Context) (journal.Home, marker, error) {
	home, err := k.readHome(ctx)
	if err != nil {
		return home, marker{}, err
	}
	found, err := k.readMarker(ctx)
	return home, found, err
}

// Beat keeps a resident's heartbeat going, and has any other process see whether it has become one.
// It reports whether Redis had lost the marker, and so perhaps everything.
func (k *Keeper) Beat(ctx context.Context) (lost bool) {
	var resident string
	_ = k.alone(ctx, func(context.Context) error {
		if k.admitted.Load() {
			resident = k.home
		}
		return nil
	})
	if resident == "" {
		_ = k.Admit(ctx) // Calls report the refusal.
		return false
	}

	// The ledger's goes first, and on while Redis is down: that is when another Redis must not take over.
	home, err := k.readHome(ctx)
	if err != nil {
		return false
	}
	beats := home.ID == resident && home.Silence > BeatInterval*3/4
	if beats {
		queryCtx, cancel := context.WithTimeout(ctx, k.engine.Config().Timeout)
		err = k.store.Beat(queryCtx, k.prefix(), resident)
		cancel()
		home.Beats++
	}
	evicted := home.ID != resident || errors.Is(err, journal.ErrMoved)
	if !evicted {
		stampCtx, cancel := context.WithTimeout(ctx, BeatInterval)
		before, err := k.stamp(stampCtx, resident, home)
		cancel()
		lost, evicted = err == nil && before.home == "", before.home != "" && before.home != resident
	}
	_ = k.alone(ctx, func(context.Context) error {
		if k.beatLast = beats; evicted && k.home == resident {
			k.admitted.Store(false)
		}
		return nil
	})
	return lost
}

// Leave ends the heartbeat at once if this process kept it, so that the next need not wait for silence.
func (k *Keeper) Leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, BeatInterval)
	defer cancel()
	_ = k.alone(ctx, func(ctx context.Context) error {
		if !k.beatLast {
			return nil
		}
		return k.store.Leave(ctx, k.prefix(), k.home)
	})
}
