package shard

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// redisLog implements replica.Log.
type redisLog struct{ *Shard }

func (l redisLog) Read(ctx context.Context, known journal.Cursor, intent replica.Intent, notice *replica.Notice) (replica.Page, error) {
	const headSize = 10
	if intent != replica.Peek {
		if err := l.admit(ctx); err != nil {
			return replica.Page{}, err
		}
	}
	message := ""
	if notice != nil {
		message = encodeNotice(l.Shard, notice)
	}
	caller := string(codec.Caller(l.pool.process, known))
	reply, err := l.pool.scripts.replicate.Read(ctx, l.Key, l.identity, caller, string(intent), l.pool.notices.channel(), message)
	if err != nil {
		return replica.Page{}, err
	}
	if reason := reply.Text(); reason != "" {
		_, occupant, _ := strings.Cut(reason, "\t")
		return replica.Page{Missing: true, Occupant: occupant}, nil
	}
	values, err := reply.List(headSize)
	if err != nil {
		return replica.Page{}, err
	}
	position := func(at int) journal.Position { return journal.Position{Seq: values[at].Int(), ID: values[at+1].Text()} }
	page := replica.Page{
		Diverged: values[0].Text() == "diverged", Status: replica.Status(values[1].Text()), Epoch: values[2].Int(),
		Mark: position(3), Base: position(5), Head: position(7), LedByAnother: values[9].Int() == 1,
	}
	for i, value := range values[headSize:] {
		page.Entries = append(page.Entries, codec.DecodeEntry(page.Base.Seq+1+int64(i), value.Text()))
	}
	if page.LedByAnother {
		l.pool.notices.listen()
	}
	return page, nil
}

func (l redisLog) Reroute(ctx context.Context) error { return l.pool.Engine.RefreshTopology(ctx) }

func (l redisLog) SetStatus(ctx context.Context, epoch int64, from, to replica.Status) error {
	if err := l.admit(ctx); err != nil {
		return err
	}
	_, err := l.ChangeStatus(ctx, epoch, from, to, 0)
	return err
}

func (l redisLog) Remove(ctx context.Context) error {
	if err := l.admit(ctx); err != nil {
		return err
	}
	return l.remove(ctx, l.identity)
}

// ClearOccupant upgrades the shard's own data of the first release, or removes a sale that the ledger knows as deleted.
func (l redisLog) ClearOccupant(ctx context.Context, occupant string) error {
	identity, err := parseIdentity(l.Sale.Name, occupant)
	if err == nil {
		err = l.pool.checkLedger(l.Sale.Name, identity)
	}
	if err == nil {
		err = l.admit(ctx)
	}
	if err != nil {
		return err
	}
	if old, isOld := l.inFormat1(occupant); isOld {
		return l.drain(ctx, old)
	}
	cursor, err := l.pool.queries.cursors.Do(ctx, journal.Shard{Sale: identity.Sale}, 1)
	if err != nil {
		return err
	}
	if !cursor.Deleted {
		return fmt.Errorf("%w: Redis holds another sale named %q, which the ledger does not know; delete it", problem.ErrWrongLedger, l.Sale.Name)
	}
	return l.remove(ctx, occupant)
}

// ChangeStatus changes the shard's status if it still has that epoch and status, and
// reports whether it has the new one. A freeze lasts as long as it is told to.
func (s *Shard) ChangeStatus(ctx context.Context, epoch int64, from, to replica.Status, lasts time.Duration) (bool, error) {
	reply, err := s.pool.scripts.control.Write(ctx, []string{s.Key}, s.identity, "status",
		strconv.FormatInt(epoch, 10), string(from), string(to), strconv.FormatInt(lasts.Milliseconds(), 10))
	return reply.Text() == "ok", err
}

func (s *Shard) keys() []string {
	if s.Sale.HasLedger() {
		return []string{s.Key}
	}
	return []string{s.Key, s.SKUKey()}
}

// remove deletes the shard's key if it has that identity.
func (s *Shard) remove(ctx context.Context, identity string) error {
	_, err := s.pool.scripts.control.Write(ctx, s.keys(), identity, "remove")
	return err
}

// Remove deletes the shard from Redis, in whichever format it is.
func (s *Shard) Remove(ctx context.Context) error {
	found, err := s.Describe(ctx)
	if err != nil || !found.Present && !found.AwaitsUpgrade {
		return err
	}
	return s.remove(ctx, found.Identity)
}

// RemoveUnlessHeld deletes the shard, and reports true, unless it has open holds.
func (s *Shard) RemoveUnlessHeld(ctx context.Context) (bool, error) {
	reply, err := s.pool.scripts.control.Write(ctx, s.keys(), s.identity, "remove", "unless held")
	return reply.Text() != "held", err
}

// Description is a shard's state whatever its status: see lua/entry/control.lua.
type Description struct {
	// Present means that the key holds this shard in today's format. Only then is the part from HasRules on set.
	Present bool
	// AwaitsUpgrade means that it holds this shard in the first release's format.
	AwaitsUpgrade bool
	Identity      string
	NowMS         int64

	HasRules bool
	Rules    codec.Rules
	Head     codec.Head
	Log      codec.Log
	Catalog  codec.Catalog
	Archive  codec.Archive
	// Lag is the age of the first entry after the mark.
	Lag time.Duration
}

// Describe reads the shard's state, and changes nothing.
func (s *Shard) Describe(ctx context.Context) (d Description, err error) {
	reply, err := s.pool.scripts.control.Read(ctx, s.Key, "", "describe")
	if err != nil {
		return d, err
	}
	values, err := reply.List(8)
	if err != nil {
		return d, err
	}
	d.NowMS, d.Identity = values[0].Int(), values[1].Text()
	if d.Present = d.Identity == s.identity; !d.Present {
		_, d.AwaitsUpgrade = s.inFormat1(d.Identity)
		return d, nil
	}
	d.HasRules = values[2].Text() != ""
	d.Rules = decoded(&err, codec.DecodeRules, values[2].Text())
	d.Head = decoded(&err, codec.DecodeHead, values[3].Text())
	d.Log = decoded(&err, codec.DecodeLog, values[4].Text())
	d.Catalog = decoded(&err, codec.DecodeCatalog, values[5].Text())
	d.Archive = decoded(&err, codec.DecodeArchive, values[6].Text())
	if oldest := values[7].Text(); oldest != "" {
		d.Lag = time.Duration(max(d.NowMS-codec.DecodeEntry(0, oldest).TimeMS, 0)) * time.Millisecond
	}
	return d, problem.Damaged(err)
}

// decoded returns a record's value, and keeps the first failure in err.
func decoded[T any](err *error, decode func(string) (T, error), record string) T {
	value, failure := decode(record)
	if *err == nil {
		*err = failure
	}
	return value
}
