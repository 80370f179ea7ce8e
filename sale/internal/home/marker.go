package home

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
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

func (m marker) exists() bool { return m.home != "" }

// inUse means that a process has stamped it lately.
func (m marker) inUse() bool { return m.exists() && m.age <= heartbeatTimeout }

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
