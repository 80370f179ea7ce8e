package format1

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/plain"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

const (
	frozenPrefix = "2,upgrading,"
	pageSize     = 500
)

// errOvertaken means that another process has the upgrade in hand, or has finished it.
var errOvertaken = errors.New("another process is upgrading the sale")

// Identity returns the identity of a shard in format 1, whether or not its upgrade has begun.
func Identity(stored string) (codec.Identity, bool) {
	identity, ok := codec.ParseIdentity(strings.TrimPrefix(stored, frozenPrefix))
	return identity, ok && identity.Format == "1"
}

// Shard is a key that holds a shard in format 1. Each step of an upgrade can be
// repeated, so any process finishes what one that was killed began.
type Shard struct {
	Engine *engine.Engine
	// Script is lua/entry/format1.lua, and Command is command.lua.
	Script, Command plain.Script
	Key             string
	Identity        codec.Identity
}

// Store is what an upgrade needs of the ledger.
type Store interface {
	journal.Log
	journal.Tables
}

func (s Shard) run(ctx context.Context, keys []string, args ...string) (string, error) {
	reply, err := s.Script.Write(ctx, append([]string{s.Key}, keys...), append([]string{s.Identity.String()}, args...)...)
	if reply.Text() == "overtaken" || reply.Text() == "busy" {
		err = errOvertaken
	}
	return reply.Text(), problem.Aside(err)
}

func (s Shard) read(ctx context.Context, fields ...string) ([]string, error) {
	reply, err := s.Command.Read(ctx, s.Key, append([]string{"HMGET", "\tsale"}, fields...)...)
	if err != nil {
		return nil, err
	}
	values := reply.Texts()
	if len(values) != 1+len(fields) || strings.TrimPrefix(values[0], frozenPrefix) != s.Identity.String() {
		return nil, errOvertaken
	}
	return values[1:], nil
}

func ignoreOvertaken(err error) error {
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// Drain empties the key of a shard that has a ledger, once all that it holds is
// there. The shard is then rebuilt as after any loss. If SQL has lost what Redis
// saw committed, it returns ErrHalted and changes nothing.
func (s Shard) Drain(ctx context.Context, store Store) error {
	return ignoreOvertaken(s.drain(ctx, store))
}

func (s Shard) drain(ctx context.Context, store Store) error {
	shard := journal.Shard{Sale: s.Identity.Sale, Index: s.Identity.Index}
	for frozen := false; ; frozen = true {
		values, err := s.read(ctx, "\thead", "\tlog")
		if err != nil {
			return err
		}
		// The log is: status,epoch,last id,events,mark,its id, and more.
		var p parser
		head, log := p.number(p.split(values[0], ",", 2)[0]), p.split(values[1], ",", 7)
		epoch, mark := p.number(log[1]), journal.Position{Seq: p.number(log[4]), ID: log[5]}
		cursors, err := store.Cursors(ctx, []journal.Shard{shard})
		if err != nil {
			return problem.Ledger(err)
		}
		ids, err := store.EntryIDs(ctx, shard, []int64{mark.Seq})
		cursor := cursors[0]
		switch {
		case err != nil:
			return problem.Ledger(err)
		case p.damaged || ids[mark.Seq] != mark.ID || cursor.Epoch < epoch:
			return problem.ErrHalted
		case !frozen:
			if _, err = s.run(ctx, nil, "freeze"); err == nil {
				err = UpgradeTables(ctx, store, shard, s.Identity.Durability)
			}
		case cursor.Deleted || cursor.Epoch > epoch || cursor.Seq >= head:
			_, err = s.run(ctx, nil, "remove")
			return err
		default:
			err = s.commitNext(ctx, store, cursor, mark, head)
		}
		if err != nil {
			return err
		}
	}
}

// commitNext commits some entries after the cursor, or removes a shard whose history is another.
func (s Shard) commitNext(ctx context.Context, store Store, cursor journal.Cursor, mark journal.Position, head int64) error {
	const entriesAtOnce = 64
	var fields []string
	for seq := cursor.Seq; seq <= min(head, cursor.Seq+entriesAtOnce); seq++ {
		fields = append(fields, "\tl:"+strconv.FormatInt(seq, 10))
	}
	records, err := s.read(ctx, fields...)
	if err != nil {
		return err
	}
	if cursor.Position != mark && !strings.HasPrefix(records[0], cursor.ID+",") {
		_, err = s.run(ctx, nil, "remove")
		return err
	}

	var entries []journal.Entry
	last := cursor.Position
	for _, record := range records[1:] {
		id, _, _ := strings.Cut(record, ",")
		_, body, _ := strings.Cut(record, "\n")
		entry := journal.Entry{Position: journal.Position{Seq: last.Seq + 1, ID: id}, Format: 1, Body: body}
		if !codec.Follows(entry, last.ID) {
			return fmt.Errorf("%w (entry %d is damaged)", problem.ErrHalted, entry.Seq)
		}
		entries, last = append(entries, entry), entry.Position
	}
	translated, err := translateAll(entries, s.Identity.Index, s.Identity.Durability, nil)
	if err != nil {
		return fmt.Errorf("%w (%w)", problem.ErrHalted, err)
	}
	commit, err := codec.Project(translated)
	if err == nil {
		commit.Shard, commit.Epoch, commit.From = journal.Shard{Sale: s.Identity.Sale, Index: s.Identity.Index}, cursor.Epoch, cursor.Position
		_, err = store.Commit(ctx, []journal.Commit{commit})
	}
	return problem.Ledger(err)
}

// UpgradeTables turns the fields that the first release kept in SQL into items and records, unless that has been done.
func UpgradeTables(ctx context.Context, store Store, shard journal.Shard, durability string) error {
	cursors, err := store.Cursors(ctx, []journal.Shard{shard})
	if err != nil || cursors[0].Format != 1 {
		return problem.Ledger(err)
	}
	// Fields come by name, so the items are seen before the rules.
	t := translator{durability: durability}
	for after, last := "", false; !last; {
		fields, err := store.Format1Fields(ctx, shard, after, pageSize)
		if err != nil {
			return problem.Ledger(err)
		}
		var notes []codec.Note
		for _, field := range fields {
			more, err := t.translate(field.Name, field.Value)
			if err != nil {
				return problem.Ledger(err)
			}
			notes, after = append(notes, more...), field.Name
		}
		rows, err := codec.Project([]journal.Entry{{Position: cursors[0].Position, Body: codec.EncodeBody(0, notes)}})
		if last = len(fields) < pageSize; err == nil {
			err = store.Upgrade(ctx, shard, rows.Items, rows.Records, last)
		}
		if err != nil {
			return problem.Ledger(err)
		}
	}
	return nil
}

// Scan returns a page of the shard's fields and values, and the next cursor.
func (s Shard) Scan(ctx context.Context, cursor, pattern string, count int) (pairs []string, next string, err error) {
	reply, err := s.Command.Read(ctx, s.Key, "HSCAN", cursor, "MATCH", pattern, "COUNT", strconv.Itoa(count))
	if err != nil {
		return nil, "", err
	}
	page, err := reply.List(2)
	if err != nil {
		return nil, "", err
	}
	return page[1].Texts(), page[0].Text(), nil
}

// Orders returns the fields and records of orders in today's format.
func Orders(pairs []string) ([]string, error) {
	var t translator
	for i := 0; i < len(pairs); i += 2 {
		notes, err := t.translate(pairs[i], pairs[i+1])
		if err != nil {
			return nil, err
		}
		pairs[i+1] = notes[0].Value
	}
	return pairs, nil
}

// Builder builds a shard in today's format under another key.
type Builder interface {
	Add(ctx context.Context, note codec.Note) error
	Finish(ctx context.Context) error
}

// Convert upgrades a shard that has no ledger. It builds the new one beside the old,
// which stays whole until one script call swaps them. begin starts that under a key.
func (s Shard) Convert(ctx context.Context, begin func(ctx context.Context, key string, attempt int64) (Builder, error)) error {
	return ignoreOvertaken(s.convert(ctx, begin))
}

func (s Shard) convert(ctx context.Context, begin func(context.Context, string, int64) (Builder, error)) error {
	attempt, err := s.run(ctx, nil, "claim")
	if err != nil {
		return err
	}
	server, err := plain.ServerOf(ctx, s.Engine, s.Key)
	if err != nil {
		return err
	}
	number, _ := strconv.ParseInt(attempt, 10, 64)
	newKey := s.Key + ":upgrade"
	builder, err := begin(ctx, newKey, number)
	if err != nil {
		return err
	}

	// The rules need to know of the items' limits, and orders need both.
	t := translator{durability: s.Identity.Durability}
	for _, pattern := range []string{"\ti:*", "\t[^i]*", "[^\t]*"} {
		for cursor := ""; cursor != "0"; {
			var pairs []string
			if pairs, cursor, err = s.Scan(ctx, max(cursor, "0"), pattern, pageSize); err != nil {
				return err
			}
			if err := s.addAll(ctx, builder, &t, pairs); err != nil {
				return err
			}
			if _, err := s.run(ctx, nil, "keep", attempt); err != nil {
				return err
			}
		}
	}
	if err := builder.Finish(ctx); err != nil {
		return err
	}
	if now, err := plain.ServerOf(ctx, s.Engine, s.Key); err != nil || now != server {
		return err // After a failover the scans may have missed some, so the next attempt starts again.
	}
	_, err = s.run(ctx, []string{newKey}, "swap", attempt)
	return err
}

func (s Shard) addAll(ctx context.Context, builder Builder, t *translator, pairs []string) error {
	for pair := range slices.Chunk(pairs, 2) {
		notes, err := t.translate(pair[0], pair[1])
		for i := 0; i < len(notes) && err == nil; i++ {
			err = builder.Add(ctx, notes[i])
		}
		if err != nil {
			return engine.Unavailable(err)
		}
	}
	return nil
}
