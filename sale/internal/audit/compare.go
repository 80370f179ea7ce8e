package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// comparison compares one shard with SQL while both keep changing. It reads SQL and
// then Redis. A difference is a mismatch unless an entry in between explains it.
type comparison struct {
	*auditor
	shard *shard.Shard
	epoch int64
	// since is an entry that was committed before the rows in hand were read.
	since int64
	// suspects describes the differences, by field. An order's is always BUYER \t ID.
	suspects map[string]string
}

func (a *auditor) compareWithLedger(ctx context.Context, s *shard.Shard) error {
	seen, err := s.Replica.ReadCursor(ctx)
	if err != nil {
		return err
	}
	c := &comparison{auditor: a, shard: s, epoch: seen.Epoch, since: seen.Seq, suspects: map[string]string{}}
	err = c.compareOrders(ctx)
	if err == nil {
		err = s.EachItemPage(ctx, func(rows []journal.Item) error { return c.compareItems(ctx, rows) })
	}
	if err == nil {
		err = s.EachBalancePage(ctx, func(rows []journal.Balance) error { return c.compareBalances(ctx, rows) })
	}
	if err == nil {
		err = s.EachRecordPage(ctx, 0, func(rows []journal.Record) error { return c.compareRecords(ctx, rows) })
	}
	if err != nil {
		return err
	}
	miscounted, err := s.Sale.Pool.Store.Miscounted(ctx, s.InLedger())
	for _, count := range miscounted {
		a.miscounted("the ledger", count)
	}
	return problem.Ledger(err)
}

// judge reports the suspects that no entry has changed since their rows were read.
func (c *comparison) judge(ctx context.Context) error {
	if len(c.suspects) == 0 {
		return nil
	}
	// The log in Redis is read first: whatever has left it is in SQL by then.
	if err := c.shard.CatchUp(ctx); err != nil {
		return err
	}
	waiting, err := c.shard.Inspect(ctx)
	switch {
	case err != nil:
		return err
	case waiting.Epoch != c.epoch:
		return engine.Unavailable(errors.New("the sale was rebuilt during the audit; run it again"))
	case !c.shard.Sale.Participates() && waiting.Base.Seq+int64(len(waiting.Entries)) < waiting.Head.Seq:
		return engine.Unavailable(errors.New("too many changes are waiting for the ledger to audit the sale; is a server running?"))
	}
	err = c.explain(waiting.Entries)
	for c.since < waiting.Base.Seq && len(c.suspects) > 0 && err == nil {
		var entries []journal.Entry
		if entries, err = c.shard.Entries(ctx, c.since, 128); len(entries) == 0 {
			break
		}
		c.since, err = entries[len(entries)-1].Seq, c.explain(entries)
	}
	if err != nil {
		return err
	}
	for _, field := range slices.Sorted(maps.Keys(c.suspects)) {
		c.mismatch("%s", c.suspects[field])
	}
	c.since = waiting.Base.Seq
	clear(c.suspects)
	return nil
}

// explain clears the suspects that some entries changed.
func (c *comparison) explain(entries []journal.Entry) error {
	rows, err := codec.Project(entries)
	for _, order := range rows.Orders {
		delete(c.suspects, codec.OrderField(order.Buyer, order.ID))
	}
	for _, item := range rows.Items {
		delete(c.suspects, codec.PrefixItem+item.SKU)
	}
	for _, counts := range rows.Counts {
		delete(c.suspects, codec.PrefixItem+counts.SKU)
	}
	for _, balance := range rows.Balances {
		delete(c.suspects, codec.PrefixBalances+balance.Buyer)
	}
	for _, record := range rows.Records {
		delete(c.suspects, record.Name)
	}
	return problem.Damaged(err)
}

// compareFields gives differs the value that Redis has in each field. It returns what is wrong with that, or "".
func (c *comparison) compareFields(ctx context.Context, fields []string, differs func(i int, stored string) string) error {
	for first := 0; first < len(fields); first += shard.MaxFields {
		some := fields[first:min(first+shard.MaxFields, len(fields))]
		ans, err := c.shard.Read(ctx, shard.NoWait, some...)
		if err != nil {
			return err
		}
		values := ans.Values()
		for i, field := range some {
			if difference := differs(first+i, values.Text()); difference != "" {
				c.suspects[field] = difference
			}
		}
	}
	return nil
}

func (c *comparison) compareItems(ctx context.Context, rows []journal.Item) error {
	fields := make([]string, len(rows))
	for i, row := range rows {
		fields[i] = codec.PrefixItem + row.SKU
	}
	err := c.compareFields(ctx, fields, func(i int, stored string) string {
		recorded := codec.ItemRecord(rows[i])
		if stored == recorded {
			return ""
		}
		inRedis, _ := codec.DecodeItem(rows[i].SKU, stored)
		inLedger, _ := codec.DecodeItem(rows[i].SKU, recorded)
		return fmt.Sprintf("item %q: Redis has %+v; the ledger has %+v", rows[i].SKU, inRedis, inLedger)
	})
	return errors.Join(err, c.judge(ctx))
}

func (c *comparison) compareBalances(ctx context.Context, rows []journal.Balance) error {
	fields := make([]string, len(rows))
	for i, row := range rows {
		fields[i] = codec.PrefixBalances + row.Buyer
	}
	err := c.compareFields(ctx, fields, func(i int, stored string) string {
		row, inRedis := rows[i], int64(0)
		balances, _ := codec.DecodeBalances(row.Buyer, stored)
		if at := slices.IndexFunc(balances, func(b journal.Balance) bool { return b.Name == row.Name }); at >= 0 {
			inRedis = balances[at].Amount
		}
		if inRedis == row.Amount {
			return ""
		}
		return fmt.Sprintf("balance %q of buyer %q: Redis has %d; the ledger has %d", row.Name, row.Buyer, inRedis, row.Amount)
	})
	return errors.Join(err, c.judge(ctx))
}

// compareRecords covers the rules, limits, their counters by key, transfers and receipts.
func (c *comparison) compareRecords(ctx context.Context, rows []journal.Record) error {
	rows = slices.DeleteFunc(rows, func(row journal.Record) bool { return row.Name == codec.FieldCatalog }) // A rebuild counts its totals anew.
	fields, absent := make([]string, len(rows)), []string(nil)
	for i, row := range rows {
		fields[i] = row.Name
	}
	err := c.compareFields(ctx, fields, func(i int, stored string) string {
		switch {
		case stored == "" && rows[i].Seq > 0:
			absent = append(absent, rows[i].Name)
		case stored != rows[i].Value:
			return fmt.Sprintf("record %q: Redis has %.100q; the ledger has %.100q", rows[i].Name, stored, rows[i].Value)
		}
		return ""
	})
	if err == nil {
		absent, err = c.shard.NotArchived(ctx, absent)
	}
	for _, field := range absent {
		c.suspects[field] = fmt.Sprintf("receipt %q: Redis has neither it nor its digest, so its id could be used again", field)
	}
	return errors.Join(err, c.judge(ctx))
}
