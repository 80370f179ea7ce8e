package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/format1"
	"github.com/stockade-go/stockade/sale/internal/plain"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// ScanPlace is a place in a scan of a shard's hash. It is zero at the start, and again at the end.
type ScanPlace struct {
	Cursor uint64
	// Source names the run of the server and the epoch that the cursor means something to.
	Source string
}

// ErrScanLost means that a scan cannot go on, and must start again.
var ErrScanLost = engine.NewError(engine.ErrInvalid, "invalid", "Redis has restarted, failed over or rebuilt the sale since the last page, "+
	"so the cursor would miss some orders; start again from the first page")

// ScanPage is one step of a scan.
type ScanPage struct {
	// Pairs are fields and their values.
	Pairs []string
	Next  ScanPlace
	NowMS int64
}

// Scan takes a step through the fields that match a pattern. It needs no ledger, and works on a halted shard.
func (s *Shard) Scan(ctx context.Context, at ScanPlace, pattern string, count int) (page ScanPage, err error) {
	// The server is asked after the step, and before the first too, so that no step can have been another's.
	server, epoch, _ := strings.Cut(at.Source, ".")
	if at.Cursor == 0 {
		if server, err = plain.ServerOf(ctx, s.pool.Engine, s.Key); err != nil {
			return page, err
		}
	}
	page, nowEpoch, err := s.scanStep(ctx, strconv.FormatUint(at.Cursor, 10), pattern, min(count, MaxFields))
	if err != nil {
		return page, err
	}
	nowServer, err := plain.ServerOf(ctx, s.pool.Engine, s.Key)
	switch {
	case err != nil:
		return page, err
	case nowServer != server || at.Cursor != 0 && nowEpoch != epoch:
		return page, ErrScanLost
	case page.Next.Cursor != 0:
		page.Next.Source = server + "." + nowEpoch
	}
	return page, nil
}

func (s *Shard) scanStep(ctx context.Context, cursor, pattern string, count int) (page ScanPage, epoch string, err error) {
	for retries := (Retries{}); ; {
		reply, err := s.pool.scripts.scan.Read(ctx, s.Key, s.identity, cursor, pattern, strconv.Itoa(count))
		if err != nil {
			return page, "", err
		}
		reason, next := reply.Text(), ""
		old, isOld := s.inFormat1(strings.TrimPrefix(reason, "other\t"))
		switch {
		case reason == "":
			values, err := reply.List(4)
			if err != nil {
				return page, "", err
			}
			page.NowMS, epoch, next, page.Pairs = values[0].Int(), fmt.Sprint(values[1].Int()), values[2].Text(), values[3].Texts()
		case isOld && pattern == codec.OrderPattern:
			if page.Pairs, next, err = old.Scan(ctx, cursor, pattern, count); err == nil {
				page.Pairs, err = format1.Orders(page.Pairs)
			}
			page.NowMS, epoch = time.Now().UnixMilli(), "old"
		case s.Replica == nil && s.Sale.HasLedger():
			err = fmt.Errorf("%w: Redis does not have shard %d of sale %q", problem.ErrNotLoaded, s.Index, s.Sale.Name)
		default:
			if _, err = s.Read(ctx, NoWait); err == nil { // which waits for the shard, or says why not
				err = retries.Wait(ctx, s, "is being rebuilt")
			}
			if err == nil {
				continue
			}
		}
		page.Next.Cursor, _ = strconv.ParseUint(next, 10, 64)
		return page, epoch, err
	}
}

// EachScanned visits all fields that match a pattern, with their values.
func (s *Shard) EachScanned(ctx context.Context, pattern string, visit func(pairs []string) error) error {
	for at := (ScanPlace{}); ; {
		page, err := s.Scan(ctx, at, pattern, MaxFields)
		if errors.Is(err, ErrScanLost) {
			return engine.Unavailable(fmt.Errorf("a restart, failover or rebuild ended the scan of sale %q; try again", s.Sale.Name))
		} else if err == nil {
			err = visit(page.Pairs)
		}
		if at = page.Next; err != nil || at.Cursor == 0 {
			return err
		}
	}
}

// DecodeOrders reads the pairs of a scan for orders.
func DecodeOrders(pairs []string) ([]journal.Order, error) {
	orders := make([]journal.Order, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		order, err := codec.DecodeOrder(codec.BuyerOf(pair[0]), pair[1])
		if err != nil {
			return nil, problem.Damaged(err)
		}
		orders = append(orders, order)
	}
	return orders, nil
}

// FindOrders returns those of the orders that Redis has, as they are stored, and the outcome of the last read.
func (s *Shard) FindOrders(ctx context.Context, wait Wait, keys []journal.OrderKey) (found map[journal.OrderKey]journal.Order, last *Outcome, err error) {
	found, last = make(map[journal.OrderKey]journal.Order, len(keys)), &Outcome{}
	for some := range slices.Chunk(keys, MaxFields/2) {
		fields := make([]string, 0, 2*len(some))
		for _, key := range some {
			fields = append(fields, key.Buyer, codec.OrderField(key.Buyer, key.ID))
		}
		ans, err := s.Read(ctx, wait, fields...)
		if err != nil {
			return nil, nil, err
		}
		last = ans.Outcome
		for i, values := 0, ans.Values(); i < len(fields); i++ {
			if record := values.Text(); record != "" {
				order, err := codec.DecodeOrder(some[i/2].Buyer, record)
				if err != nil {
					return nil, nil, problem.Damaged(err)
				} else if order.ID == some[i/2].ID {
					found[order.OrderKey] = order
				}
			}
		}
	}
	return found, last, nil
}
