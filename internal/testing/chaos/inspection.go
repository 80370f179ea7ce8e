package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// inspection reads the sales of a round after its workers have gone.
type inspection struct {
	*operator
	report   *report
	told     *history.Batch
	eventIDs []string // of all the feeds
}

// inspect checks the sales. Losses are the times in which the write-behind sale's answers are in doubt.
func (r *round) inspect(told *history.Batch, losses history.Times) error {
	in := &inspection{operator: newOperator(r.tb, r.redis.access(direct), r.dsn, load.Options{Hooked: true}), report: r.report, told: told}
	var replays []*history.Replay
	for _, spec := range load.Sales {
		replay, err := in.checkSale(spec)
		if err != nil {
			return fmt.Errorf("%s: %w", spec.Name, err)
		}
		if replays = append(replays, replay); spec.Durability == sale.WriteBehind {
			r.report.CheckedWriteBehind += replay.CheckTold(told.Orders, told.Changes, losses)
		} else {
			replay.CheckTold(told.Orders, told.Changes, nil)
		}
	}
	if err := errors.Join(in.checkPopUps(r.popUps), in.checkHook()); err != nil {
		return err
	}
	chosen := int(r.number) % len(replays)
	return in.checkPruned(load.Sales[chosen].Name, replays[chosen])
}

func (in *inspection) checkSale(spec sale.Spec) (*history.Replay, error) {
	// Once the holds have expired, nothing changes.
	err := persistIn(func(ctx context.Context) error {
		current, err := in.Sales.Summary(ctx, spec.Name)
		if err == nil && current.Totals.Holds > 0 {
			return fmt.Errorf("it still has %d holds", current.Totals.Holds)
		}
		return err
	})
	if err == nil {
		err = in.awaitHealth([]sale.Spec{spec}, func(health sale.Health) bool { return health.Backlog == 0 && !health.Rebuilding })
	}
	if err != nil {
		return nil, err
	}
	replay := history.NewReplay(&in.report.verdict, spec)
	if err := in.readFeed(spec.Name, sale.EventPage{}, replay); err != nil {
		return nil, err
	}
	return replay, errors.Join(in.checkRedis(spec.Name, replay), in.checkTables(spec.Name, replay))
}

// readFeed replays a page and all that follows it.
func (in *inspection) readFeed(name string, page sale.EventPage, replay *history.Replay) (err error) {
	for more := true; more && err == nil; more = len(page.Events) > 0 {
		for _, event := range page.Events {
			replay.Apply(event)
			in.eventIDs = append(in.eventIDs, event.ID)
			in.report.ByEvent[event.Kind]++
		}
		next := sale.Page{Cursor: page.Next, Limit: 10_000}
		page, err = persist(func(ctx context.Context) (sale.EventPage, error) {
			page, err := in.Sales.Events(ctx, name, next)
			if deleted := errors.Is(err, sale.ErrUnknownSale) && name == load.PopUp.Name; deleted {
				return sale.EventPage{}, nil
			}
			return page, err
		})
	}
	return err
}

func (in *inspection) checkRedis(name string, replay *history.Replay) error {
	audit, err := persist(func(ctx context.Context) (sale.Audit, error) { return in.Sales.Audit(ctx, name, sale.AuditOptions{}) })
	if err != nil {
		return err
	}
	for _, mismatch := range audit.Mismatches {
		in.report.verdict.Addf(history.Mismatch, "the audit of %s: %s", name, mismatch)
	}
	all := sale.ItemQuery{Delisted: true, Page: sale.Page{Limit: 10_000}}
	page, err := persist(func(ctx context.Context) (sale.ItemPage, error) { return in.Sales.Items(ctx, name, all) })
	if err == nil {
		replay.CheckItems(page.Items)
	}
	return err
}

// checkTables reads the ledger as its users would, in plain SQL.
func (in *inspection) checkTables(name string, replay *history.Replay) error {
	var (
		orders   []history.Row
		order    = history.Row{Key: history.OrderKey{Sale: name}}
		balances = map[history.Account]int64{}
		account  history.Account
		amount   int64
	)
	err := errors.Join(
		in.eachRow(`SELECT buyer, order_id, state, revision, COALESCE(meta, ''), COALESCE(payment_id, ''),
			(SELECT COALESCE(SUM(quantity), 0) FROM stockade_order_lines l WHERE l.order_no = o.order_no) FROM stockade_orders o`+inSale(name),
			func() { orders = append(orders, order) },
			&order.Key.Buyer, &order.Key.ID, &order.State, &order.Revision, &order.Meta, &order.PaymentID, &order.Units),
		in.eachRow("SELECT buyer, balance, amount FROM stockade_balances"+inSale(name),
			func() { balances[account] = amount }, &account.Buyer, &account.Balance, &amount),
	)
	if err == nil {
		replay.CheckTables(orders, balances)
	}
	return err
}

func inSale(name string) string {
	return " WHERE sale_id = (SELECT sale_id FROM stockade_sales WHERE name = '" + name + "')"
}

// checkPopUps replays all the sales that have had the name as one, so that an order in two of them counts as twice.
func (in *inspection) checkPopUps(feeds []sale.EventPage) error {
	// An order of a killed worker may still be on its way to the ledger.
	err := in.awaitHealth([]sale.Spec{load.PopUp}, func(health sale.Health) bool { return health.Backlog == 0 })
	replay := history.NewReplay(&in.report.verdict, load.PopUp)
	for _, start := range feeds {
		err = errors.Join(err, in.readFeed(load.PopUp.Name, start, replay))
	}
	if err == nil {
		replay.CheckTold(in.told.Orders, nil, nil)
	}
	return err
}

func (in *inspection) checkHook() error {
	err := in.awaitHealth(append(slices.Clone(load.Sales), load.PopUp), func(health sale.Health) bool {
		return len(health.Hooks) == 1 && health.Hooks[0].Behind == 0
	})
	var stored []string
	var ids string
	if err == nil {
		err = in.eachRow("SELECT ids FROM "+load.HookTable, func() { stored = append(stored, strings.Fields(ids)...) }, &ids)
	}
	if err == nil {
		in.report.verdict.CheckHook(stored, in.eventIDs)
	}
	return err
}

// checkPruned prunes all that can go, and checks that a sale is still rebuilt whole.
func (in *inspection) checkPruned(name string, replay *history.Replay) error {
	err := persistIn(func(ctx context.Context) error {
		pruned, err := in.Ledger.Prune(ctx, ledger.PruneOptions{OlderThan: time.Millisecond})
		if in.report.PrunedEntries += pruned.Entries; err == nil {
			_, err = in.Sales.Rebuild(ctx, name, sale.RebuildOptions{})
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("pruning, and rebuilding %s: %w", name, err)
	}
	return in.checkRedis(name, replay)
}

func (r *round) inspectTutorial(told *history.Batch) {
	rdb := r.redis.access(direct).Open()
	defer rdb.Close()
	events, err := persist(func(ctx context.Context) ([]sale.Event, error) { return load.TutorialRecord(ctx, rdb) })
	must(r.tb, err)
	replay := history.NewReplay(&r.report.verdict, load.Tutorial)
	for _, event := range events {
		replay.Apply(event)
	}
	replay.CheckTold(told.Orders, nil, nil)
}
