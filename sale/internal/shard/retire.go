package shard

import (
	"context"
	"errors"
	"slices"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

const (
	// A round takes entries of about this size, and stores their digests as one row.
	retireRoundBytes   = 1 << 20
	retireRoundEntries = 512
	// One script call retires about this many orders.
	retireStep = 128
)

// retiring is what one entry settled.
type retiring struct {
	journal.Entry
	created  []journal.OrderKey
	settled  []journal.OrderChange
	receipts []string
}

// Retire moves one round of settled orders and receipts that are older than the sale's retain out of Redis. The
// ledger's entries say which they are. It reports whether more may be due, and leaves the next time in the archive.
//
// The digests go to SQL first, so a rebuild knows of everything that it leaves there.
func (s *Shard) Retire(ctx context.Context, found Description) (more bool, err error) {
	seen, err := s.Replica.ReadCursor(ctx)
	if err != nil || seen.Epoch != found.Log.Epoch {
		return false, err
	}
	after := min(found.Archive.Retired, seen.Retired.Seq)
	round, nextMS, err := s.oldEntries(ctx, after, found.NowMS-found.Rules.RetainMS)
	if err != nil {
		return false, err
	}
	if err := s.storeDigests(ctx, seen.Retired, round, after < found.Archive.Retired); errors.Is(err, journal.ErrMoved) {
		return false, nil // Another process is at it.
	} else if err != nil {
		return false, err
	}

	retired := found.Archive.Retired
	round = slices.DeleteFunc(round, func(r retiring) bool { return r.Seq <= retired })
	for first := true; first && nextMS != found.Archive.NextMS || len(round) > 0; first = false {
		count, weight := 0, 0
		for ; count < len(round) && weight < retireStep; count++ {
			weight += len(round[count].settled) + len(round[count].receipts)
		}
		ans, err := s.Manage(ctx, NoWait, retireOperation(found.Log.Epoch, retired, nextMS, round[:count], round[count:]))
		if err != nil || ans.Status != Done {
			return false, err
		}
		values := ans.Values()
		retired, round = values.Int(), round[count:]
	}
	return nextMS == 0 && retired > found.Archive.Retired, nil
}

// oldEntries returns entries after one that are no newer than a time, and the time of the next if it has seen that.
func (s *Shard) oldEntries(ctx context.Context, after, latestMS int64) (round []retiring, nextMS int64, err error) {
	for size, count := 0, 1; size < retireRoundBytes && len(round) < retireRoundEntries; count = min(4*count, 64) {
		entries, err := s.Entries(ctx, after, count)
		if err != nil || len(entries) == 0 {
			return round, 0, err
		}
		for _, entry := range entries {
			if entry.TimeMS > latestMS {
				return round, entry.TimeMS, nil
			}
			rows, err := codec.Project([]journal.Entry{entry})
			if err != nil {
				return nil, 0, problem.Damaged(err)
			}
			r := retiring{Entry: entry}
			for _, change := range rows.Orders {
				if change.New {
					r.created = append(r.created, change.OrderKey)
				}
				if change.State != codec.Held {
					r.settled = append(r.settled, change)
				}
			}
			for _, record := range rows.Records {
				if record.Seq > 0 {
					r.receipts = append(r.receipts, record.Name)
				}
			}
			round, size, after = append(round, r), size+len(entry.Body), entry.Seq
		}
	}
	return round, 0, nil
}

// storeDigests gives the ledger those that it lacks. A buyer whom Redis's archive knows is in the
// ledger's already, unless that has been restored from a backup.
func (s *Shard) storeDigests(ctx context.Context, from journal.Retirement, round []retiring, ledgerIsBehind bool) error {
	to := from
	var digests []byte
	var buyers []string
	for _, r := range round {
		if r.Seq <= from.Seq {
			continue
		}
		to.Seq, to.Orders = r.Seq, to.Orders+int64(len(r.created))
		for _, key := range r.created {
			digests, buyers = codec.AppendDigest(digests, codec.OrderField(key.Buyer, key.ID)), append(buyers, key.Buyer)
		}
		for _, field := range r.receipts {
			digests = codec.AppendDigest(digests, field)
		}
	}
	if to == from {
		return nil
	}
	slices.Sort(buyers)
	if buyers = slices.Compact(buyers); !ledgerIsBehind {
		var err error
		if buyers, err = s.NotArchived(ctx, buyers); err != nil {
			return err
		}
	}
	for _, buyer := range buyers {
		digests = codec.AppendDigest(digests, buyer)
	}
	ctx, cancel := s.pool.QueryContext(ctx)
	defer cancel()
	err := s.pool.Store.Retire(ctx, s.InLedger(), from, to, string(digests))
	if errors.Is(err, journal.ErrMoved) {
		return err
	}
	return problem.Ledger(err)
}

// NotArchived returns those of some fields or buyers whose digests Redis lacks. It changes nothing.
func (s *Shard) NotArchived(ctx context.Context, names []string) (unknown []string, err error) {
	for some := range slices.Chunk(names, 2*retireStep) {
		ans, err := s.manage(ctx, NoWait, &request{Request: Request{First: string(codec.Pack{}.Array(2).Text("unretired").Texts(some...))}})
		if err != nil {
			return nil, err
		}
		values := ans.Values()
		unknown = append(unknown, values.Texts()...)
	}
	return unknown, nil
}

// retireOperation is that of lua/operations/retire.lua, for some entries of a round.
func retireOperation(epoch, after, nextMS int64, now, later []retiring) codec.Pack {
	through, orders := after, 0
	var settled codec.Pack
	var receipts []string
	for _, r := range now {
		for _, order := range r.settled {
			settled = settled.Text(order.Buyer).Text(order.ID).Int(order.Revision)
		}
		through, orders, receipts = r.Seq, orders+len(r.settled), append(receipts, r.receipts...)
	}
	if len(later) > 0 {
		nextMS = later[0].TimeMS
	}
	p := codec.Pack{}.Array(7).Text("retire").Int(epoch).Int(after).Int(through).Int(nextMS)
	return append(p.Array(3*orders), settled...).Texts(receipts...)
}
