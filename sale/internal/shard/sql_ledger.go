package shard

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/coalesce"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

const (
	// MaxListed is how many keys the ledger takes in one call.
	MaxListed = 1000
	// LongQuery is the most that a transaction or a read of many rows may take.
	LongQuery = time.Minute
	// A unit of a commit's weight is this many bytes of entries.
	commitWeightBytes = 2 << 10
)

// queries are the calls to the ledger that all shards share.
type queries struct {
	cursors *coalesce.Group[journal.Shard, journal.Cursor]
	commits *coalesce.Group[journal.Commit, journal.Committed]
	orders  *coalesce.Group[orderQuery, *journal.Order]
	// lastCommit is how long the last transaction took, or was waited for.
	lastCommit *atomic.Int64
}

func newQueries(p *Pool) queries {
	return queries{
		cursors: coalesce.New(MaxListed, func(shards []journal.Shard) ([]journal.Cursor, error) {
			ctx, cancel := p.QueryContext(p.Life)
			defer cancel()
			cursors, err := p.Store.Cursors(ctx, shards)
			return cursors, problem.Ledger(err)
		}),
		commits:    coalesce.New(MaxListed, p.commit),
		orders:     coalesce.New(MaxListed, p.findOrders),
		lastCommit: new(atomic.Int64),
	}
}

// commit soon gives up a dead connection, and gives a transaction that is only slow longer next time.
func (p *Pool) commit(commits []journal.Commit) ([]journal.Committed, error) {
	began, last := time.Now(), time.Duration(p.queries.lastCommit.Load())
	ctx, cancel := context.WithTimeout(p.Life, min(max(p.Timeout(), 3*last), LongQuery))
	defer cancel()
	results, err := p.Store.Commit(ctx, commits)
	p.queries.lastCommit.Store(int64(time.Since(began)))
	return results, problem.Ledger(err)
}

// sqlLedger implements replica.Ledger.
type sqlLedger struct {
	*Shard
	// failed keeps this shard's next commit out of the others' transaction, in case the fault was its own.
	failed bool
}

func (l *sqlLedger) Cursor(ctx context.Context) (journal.Cursor, error) {
	return l.pool.queries.cursors.Do(ctx, l.InLedger(), 1)
}

// project returns the rows of the entries that follow a position, or ErrUnfit if one of them is damaged.
func project(from journal.Position, entries []journal.Entry) (journal.Commit, error) {
	previous := from.ID
	for _, entry := range entries {
		if !codec.Follows(entry, previous) {
			return journal.Commit{}, fmt.Errorf("%w: number %d does not match its id", replica.ErrUnfit, entry.Seq)
		}
		previous = entry.ID
	}
	commit, err := codec.Project(entries)
	if err != nil {
		return commit, fmt.Errorf("%w: %w", replica.ErrUnfit, err)
	}
	return commit, nil
}

func (l *sqlLedger) Commit(ctx context.Context, epoch int64, from journal.Position, entries []journal.Entry) (result journal.Committed, err error) {
	if err := l.admit(ctx); err != nil {
		return result, err
	}
	commit, err := project(from, entries)
	if err != nil {
		return result, err
	}
	if err := l.checkTransfers(ctx, commit.Records); err != nil {
		return result, err
	}
	commit.Shard, commit.Epoch, commit.From = l.InLedger(), epoch, from

	if l.failed {
		var results []journal.Committed
		if results, err = l.pool.commit([]journal.Commit{commit}); err == nil {
			result = results[0]
		}
	} else {
		size := 0
		for _, entry := range entries {
			size += len(entry.Body)
		}
		result, err = l.pool.queries.commits.DoToEnd(commit, 1+size/commitWeightBytes)
	}
	if l.failed = err != nil; result.Done && l.pool.Hooks != nil {
		l.pool.Hooks.Committed(l.Sale.Sale, l.Index, result.Cursor.Seq)
	}
	return result, err
}

// checkTransfers refuses units from another shard whose debit the ledger lacks. A restored database would then hold them twice.
func (l *sqlLedger) checkTransfers(ctx context.Context, records []journal.Record) error {
	got := map[int]map[string]int64{} // by donor and field
	for _, record := range records {
		if !strings.HasPrefix(record.Name, codec.PrefixTransfers) {
			continue
		}
		transfers, err := codec.DecodeTransfers(record.Value)
		if err != nil {
			return fmt.Errorf("%w: %w", replica.ErrUnfit, err)
		}
		for donor, total := range transfers.Got {
			if got[donor] == nil {
				got[donor] = map[string]int64{}
			}
			got[donor][record.Name] = total
		}
	}
	for donor, totals := range got {
		var fields []string
		for field := range totals {
			fields = append(fields, field)
		}
		debits, err := l.pool.findRecords(ctx, journal.Shard{Sale: l.Sale.ID, Index: donor}, fields)
		if err != nil {
			return err
		}
		for field, total := range totals {
			if transfers, _ := codec.DecodeTransfers(debits[field]); transfers.Sent[l.Index] < total {
				return fmt.Errorf("%w: the ledger lacks the debit of a transfer", replica.ErrUnfit)
			}
		}
	}
	return nil
}

// findRecords returns the values of those records that exist, by name.
func (p *Pool) findRecords(ctx context.Context, shard journal.Shard, names []string) (map[string]string, error) {
	ctx, cancel := p.QueryContext(ctx)
	defer cancel()
	values := map[string]string{}
	for some := range slices.Chunk(names, MaxListed) {
		records, err := p.Store.FindRecords(ctx, shard, some)
		if err != nil {
			return nil, problem.Ledger(err)
		}
		for _, record := range records {
			values[record.Name] = record.Value
		}
	}
	return values, nil
}

func (l *sqlLedger) EntryIDs(ctx context.Context, seqs []int64) (map[int64]string, error) {
	ctx, cancel := l.pool.QueryContext(ctx)
	defer cancel()
	ids, err := l.pool.Store.EntryIDs(ctx, l.InLedger(), seqs)
	return ids, problem.Ledger(err)
}

func (l *sqlLedger) Fence(ctx context.Context, lacked journal.Cursor) (journal.Cursor, error) {
	home, err := l.pool.Home.Reside(ctx)
	if err == nil {
		err = l.upgradeTables(ctx)
	}
	if err != nil {
		return journal.Cursor{}, err
	}
	// If the cursor has moved since, some Redis is whole, and this process may only have been slow. Fencing
	// that Redis costs a committed sale nothing, but a write-behind sale the orders that still wait there.
	maxSeq := int64(math.MaxInt64)
	if l.Sale.Durability == codec.WriteBehind {
		maxSeq = lacked.Seq
	}
	ctx, cancel := l.pool.QueryContext(ctx)
	defer cancel()
	cursor, err := l.pool.Store.Fence(ctx, l.InLedger(), lacked.Epoch, maxSeq, home, leaseTime)
	if errors.Is(err, journal.ErrMoved) {
		return cursor, err
	}
	return cursor, problem.Ledger(err)
}
