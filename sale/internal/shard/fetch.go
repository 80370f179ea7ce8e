package shard

import (
	"context"
	"fmt"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// fetched is what one call has brought from SQL: see archive.supply in lua/model/archive.lua.
type fetched struct {
	// SQL had everything up to this entry of this epoch before any of it was read.
	epoch, seq int64
	values     map[string]string
}

// fetch brings what a script has asked for, for the next attempt.
func (c *attempts) fetch(ctx context.Context, ans Answer, name string) error {
	s := c.shard
	if committed, err := s.Replica.Committed(ctx, &ans.Reply); err != nil || !committed {
		return err
	}
	// If the script asks again for something that it has been sent, that was too old.
	if c.fetched == nil || c.fetched.has(name) {
		c.fetched = &fetched{epoch: ans.Epoch, seq: ans.Seq, values: map[string]string{}}
	}
	var value string
	err := s.readRetired(ctx, ans.Seq, func() (err error) {
		value, err = s.retiredValue(ctx, name)
		return err
	})
	if err != nil {
		return err
	}
	c.fetched.values[name] = value

	p := codec.Pack{}.Array(2 + 2*len(c.fetched.values)).Int(c.fetched.epoch).Int(c.fetched.seq)
	for name, value := range c.fetched.values {
		p = p.Text(name).Text(value)
	}
	c.req.fetched = string(p)
	return nil
}

// readRetired runs a read of SQL that stands in for what Redis let go of up to an entry. A database that has
// been restored from a backup would call an old order new, so it must have that entry both before and after.
func (s *Shard) readRetired(ctx context.Context, seq int64, read func() error) error {
	check := func() error {
		cursor, err := s.Replica.ReadCursor(ctx)
		if err == nil && cursor.Seq < seq {
			s.Replica.Check()
			return fmt.Errorf("%w (the database lacks entry %d of sale %q)", problem.ErrHalted, seq, s.Sale.Name)
		}
		return err
	}
	if err := check(); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	return check()
}

// LookUp returns an order from Redis or, if it has retired, from SQL; or nil. It also returns the time.
func (s *Shard) LookUp(ctx context.Context, key journal.OrderKey) (order *journal.Order, nowMS int64, err error) {
	found, outcome, err := s.FindOrders(ctx, Durable, []journal.OrderKey{key})
	if err != nil {
		return nil, 0, err
	}
	if inRedis, exists := found[key]; exists {
		order = &inRedis
	} else if s.Sale.Durability == codec.Committed {
		seq := outcome.Seq
		if !s.Sale.Participates() {
			// A passive reader may be shown entries that nobody has committed. Orders retire only up to the mark.
			described, err := s.Describe(ctx)
			if err != nil {
				return nil, 0, err
			}
			seq = described.Log.Mark.Seq
		}
		err = s.readRetired(ctx, seq, func() (err error) {
			order, err = s.RecordedOrder(ctx, key)
			return err
		})
	}
	return order, outcome.NowMS, err
}

func (f *fetched) has(name string) bool {
	_, has := f.values[name]
	return has
}

// retiredValue returns an order's record, a receipt, or for a buyer's usage the records of all their orders; or "".
func (s *Shard) retiredValue(ctx context.Context, name string) (string, error) {
	if buyer, ok := strings.CutPrefix(name, codec.PrefixUsage); ok {
		var records []string
		err := s.EachOrderPage(ctx, journal.OrderQuery{Buyer: buyer}, func(orders []journal.Order) error {
			for i := range orders {
				orders[i].Meta = "" // It counts for nothing, and may be most of the bytes.
				record, err := codec.EncodeOrder(&orders[i])
				if records = append(records, record); err != nil {
					return problem.Damaged(err)
				}
			}
			return nil
		})
		return string(codec.Pack{}.Texts(records...)), err
	}
	if !codec.IsOrderField(name) {
		values, err := s.pool.findRecords(ctx, s.InLedger(), []string{name})
		return values[name], err
	}
	buyer, id, _ := strings.Cut(name, "\t")
	order, err := s.RecordedOrder(ctx, journal.OrderKey{Buyer: buyer, ID: id})
	if order == nil {
		return "", err
	}
	record, err := codec.EncodeOrder(order)
	return record, problem.Damaged(err)
}

type orderQuery struct {
	shard journal.Shard
	key   journal.OrderKey
}

// RecordedOrder returns an order as the ledger has it, or nil.
func (s *Shard) RecordedOrder(ctx context.Context, key journal.OrderKey) (*journal.Order, error) {
	return s.pool.queries.orders.Do(ctx, orderQuery{s.InLedger(), key}, 1)
}

func (p *Pool) findOrders(queries []orderQuery) ([]*journal.Order, error) {
	ctx, cancel := p.QueryContext(p.Life)
	defer cancel()
	keys, found := map[journal.Shard][]journal.OrderKey{}, map[orderQuery]*journal.Order{}
	for _, query := range queries {
		keys[query.shard] = append(keys[query.shard], query.key)
	}
	for shard, keys := range keys {
		orders, err := p.Store.FindOrders(ctx, shard, keys)
		if err != nil {
			return nil, problem.Ledger(err)
		}
		for i := range orders {
			found[orderQuery{shard, orders[i].OrderKey}] = &orders[i]
		}
	}
	results := make([]*journal.Order, len(queries))
	for i, query := range queries {
		results[i] = found[query]
	}
	return results, nil
}
