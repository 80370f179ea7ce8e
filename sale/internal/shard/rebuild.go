package shard

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// leaseTime is how long a rebuilder that died keeps the others waiting.
const leaseTime = 3 * time.Second

// OnLoaded sets a function that is told of the orders that this process loads, or nil.
func (s *Shard) OnLoaded(count *func(orders int)) { s.onLoaded.Store(count) }

// Load fills Redis with the working set: all but the settled orders and receipts that have retired.
// The fence keeps the tables still meanwhile, and memory does not grow with the sale.
func (l redisLog) Load(ctx context.Context, fenced journal.Cursor) error {
	began := time.Now()
	err := l.underLease(ctx, fenced.Epoch, func(ctx context.Context) error { return l.load(ctx, fenced) })
	if err == nil && fenced.Seq > 0 {
		level := slog.LevelWarn
		if l.onLoaded.Load() != nil {
			level = slog.LevelInfo // it was asked for
		}
		l.pool.Engine.Config().Logger.Log(ctx, level, "rebuilt a sale in Redis from the ledger",
			"sale", l.Sale.Name, "shard", l.Index, "epoch", fenced.Epoch, "took", time.Since(began))
		l.pool.hints.add(l.Shard, time.Now()) // for its holds
	}
	return err
}

func (s *Shard) load(ctx context.Context, fenced journal.Cursor) error {
	l, err := s.beginLoad(ctx, s.Key, fenced.Epoch, fenced.Position)
	if err != nil {
		return err
	}
	var digests int64
	steps := []func() error{
		func() error { return s.loadRecords(ctx, l, fenced.Retired.Seq) },
		func() error { return s.loadItems(ctx, l) },
		func() error { return s.loadBalances(ctx, l) },
		func() (err error) { digests, err = s.loadArchive(ctx, l, fenced); return err },
		func() error { return s.loadOrders(ctx, l, fenced.Retired.Orders) },
	}
	for i := 0; i < len(steps) && err == nil && fenced.Seq > 0; i++ {
		err = steps[i]()
	}
	if err == nil {
		err = l.settle(ctx)
	}
	if err == nil {
		err = s.stillFenced(ctx, fenced)
	}
	if err != nil {
		return err
	}
	return l.open(ctx, digests > 0)
}

// stillFenced makes sure that nothing was committed, and no other copy of the database put in place, while the pages were read.
func (s *Shard) stillFenced(ctx context.Context, fenced journal.Cursor) error {
	if err := s.renew(ctx, fenced.Epoch, leaseTime); err != nil {
		return err
	}
	seen, err := s.Replica.ReadCursor(ctx)
	if err == nil && seen.Position != fenced.Position {
		return replica.ErrOvertaken
	}
	return err
}

func each[T any](visit func(*T) error) func([]T) error {
	return func(page []T) (err error) {
		for i := 0; i < len(page) && err == nil; i++ {
			err = visit(&page[i])
		}
		return err
	}
}

// readingAhead runs read, and visits each of its pages while it fetches the next.
func readingAhead[T any](ctx context.Context, read func(context.Context, func([]T) error) error, visit func(*T) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pages := make(chan []T, 1)
	var readErr error
	go func() {
		defer close(pages)
		readErr = read(ctx, func(page []T) error {
			select {
			case pages <- page:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	for page := range pages {
		if err := each(visit)(page); err != nil {
			return err
		}
	}
	return readErr
}

func (s *Shard) loadRecords(ctx context.Context, l *loader, retired int64) error {
	return s.EachRecordPage(ctx, retired, each(func(record *journal.Record) error { return l.addRecord(ctx, record.Name, record.Value) }))
}

func (s *Shard) loadItems(ctx context.Context, l *loader) error {
	return readingAhead(ctx, s.EachItemPage, func(row *journal.Item) error { return l.addItem(ctx, *row) })
}

func (s *Shard) loadBalances(ctx context.Context, l *loader) error {
	var buyer string
	var tally []byte
	flush := func() error {
		if len(tally) == 0 {
			return nil
		}
		return l.add(ctx, stepFields, codec.PrefixBalances+buyer, string(tally))
	}
	err := readingAhead(ctx, s.EachBalancePage, func(balance *journal.Balance) (err error) {
		if balance.Buyer != buyer {
			err = flush()
			buyer, tally = balance.Buyer, tally[:0]
		}
		tally = codec.AppendTally(tally, codec.KindBalance, balance.Name, balance.Amount)
		return err
	})
	if err != nil {
		return err
	}
	return flush()
}

// loadOrders loads all but the first so many orders, and of those the ones that are still held.
func (s *Shard) loadOrders(ctx context.Context, l *loader, retired int64) error {
	load := func(query journal.OrderQuery, wanted func(*journal.Order) bool) error {
		read := func(ctx context.Context, visit func([]journal.Order) error) error {
			return s.EachOrderPage(ctx, query, visit)
		}
		return readingAhead(ctx, read, func(order *journal.Order) error {
			record, err := codec.EncodeOrder(order)
			if err != nil || !wanted(order) {
				return problem.Damaged(err)
			}
			return l.add(ctx, stepOrders, order.Buyer, record)
		})
	}
	if retired > 0 {
		if err := load(journal.OrderQuery{State: codec.Held}, func(*journal.Order) bool { return true }); err != nil {
			return err
		}
	}
	return load(journal.OrderQuery{After: retired}, func(order *journal.Order) bool { return retired == 0 || order.State != codec.Held })
}

// loadArchive loads the digests of what has retired, a slab at a time, and returns how many there are.
func (s *Shard) loadArchive(ctx context.Context, l *loader, fenced journal.Cursor) (int64, error) {
	const slabBytes = 32 << 20
	archive := codec.Archive{Retired: fenced.Retired.Seq}
	for after := int64(0); after < fenced.Retired.Seq; {
		var slab []string
		size := 0
		for size < slabBytes && after < fenced.Retired.Seq {
			queryCtx, cancel := context.WithTimeout(ctx, LongQuery)
			digests, last, err := s.pool.Store.Digests(queryCtx, s.InLedger(), after)
			cancel()
			if err == nil && last == after {
				err = errors.New("the digests of retired orders are missing, so their ids could be used again")
			}
			if err != nil {
				return 0, problem.Ledger(err)
			}
			slab, size, after = append(slab, digests), size+len(digests), last
		}
		if archive.Digests += int64(size / codec.DigestSize); archive.Buckets == 0 {
			archive.Buckets = 1 + max(archive.Digests, fenced.Retired.Orders)/codec.DigestsPerBucket
		}
		if err := addDigests(ctx, l, slab, archive.Buckets); err != nil {
			return 0, err
		}
	}
	if archive.Buckets = max(archive.Buckets, 1); archive.Digests > 0 {
		archive.RebuiltBefore = fenced.Seq + 1
	}
	return archive.Digests, l.add(ctx, stepFields, codec.FieldArchive, archive.Encode())
}

// addDigests sorts a slab into its buckets by counting.
func addDigests(ctx context.Context, l *loader, slab []string, buckets int64) error {
	eachDigest := func(visit func(bucket int64, digest string)) {
		for _, digests := range slab {
			for ; len(digests) >= codec.DigestSize; digests = digests[codec.DigestSize:] {
				visit(codec.BucketOf(digests, buckets), digests[:codec.DigestSize])
			}
		}
	}
	next := make([]int, buckets+1) // where each bucket's next digest goes
	eachDigest(func(bucket int64, _ string) { next[bucket+1] += codec.DigestSize })
	for i := range buckets {
		next[i+1] += next[i]
	}
	sorted := make([]byte, next[buckets])
	eachDigest(func(bucket int64, digest string) { next[bucket] += copy(sorted[next[bucket]:], digest) })
	start := 0
	for bucket, end := range next[:buckets] {
		if end > start {
			if err := l.add(ctx, stepAppend, codec.BucketField(int64(bucket)), string(sorted[start:end])); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}

// underLease keeps renewing the lease on an epoch during work, and then releases it.
func (s *Shard) underLease(ctx context.Context, epoch int64, work func(context.Context) error) error {
	workCtx, stop := context.WithCancelCause(ctx)
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		for engine.Sleep(workCtx, leaseTime/6) == nil {
			if err := s.renew(workCtx, epoch, leaseTime); errors.Is(err, replica.ErrOvertaken) {
				stop(err)
			}
		}
	}()
	err := work(workCtx)
	if err != nil {
		err = cmp.Or(context.Cause(workCtx), err)
	}
	stop(nil)
	<-renewing
	_ = s.renew(context.WithoutCancel(ctx), epoch, 0) // else it runs out
	return err
}

func (s *Shard) renew(ctx context.Context, epoch int64, lease time.Duration) error {
	ctx, cancel := s.pool.QueryContext(ctx)
	defer cancel()
	err := s.pool.Store.Renew(ctx, s.InLedger(), epoch, lease)
	if errors.Is(err, journal.ErrMoved) {
		return replica.ErrOvertaken
	}
	return problem.Ledger(err)
}
