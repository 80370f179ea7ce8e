package sale_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

func kindsOf(events []sale.Event) string {
	var kinds []string
	for _, event := range events {
		kinds = append(kinds, string(event.Kind))
	}
	return strings.Join(kinds, " ")
}

func (s *shop) feed(cursor string, limit int) (events []sale.Event, next string) {
	s.t.Helper()
	for {
		page := must(s.Events(ctx, s.name, sale.Page{Cursor: cursor, Limit: limit}))(s.t)
		if cursor = page.Next; len(page.Events) == 0 {
			return events, cursor
		}
		equal(s.t, len(page.Events) <= limit, true)
		events = append(events, page.Events...)
	}
}

func TestHistoryAndFeed(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	s.apply(phones(5, 0, time.Minute))
	s.apply(phones(5, 0, time.Minute))
	grant := sale.Grant{Buyer: "u", ID: "g", Balance: "wallet", Amount: 9}
	must(s.Grant(ctx, s.name, grant))(t)
	must(s.buy("u", "1", 2))(t)
	must(s.buy("u", "2", 1))(t)
	s.advance(time.Minute)
	must(s.Confirm(ctx, s.name, "u", "1"))(t)
	is(t, s.rdb.Del(ctx, s.key()).Err(), nil)
	refund := sale.Refund{Buyer: "u", ID: "1", RefundID: "r", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}, Restock: true}
	must(s.Refund(ctx, s.name, refund))(t)
	restock := sale.Restock{ID: "r", SKU: "phone", Quantity: -1}
	must(s.Restock(ctx, s.name, restock))(t)
	is(t, s.Pause(ctx, s.name), nil)

	history := must(s.History(ctx, s.name, "u", "1"))(t)
	equal(t, kindsOf(history), "held expired sold refunded")
	equal(t, *history[3].Order, must(s.Lookup(ctx, s.name, "u", "1"))(t))
	equal(t, history[3].Refund, &refund)
	is(t, errOf(s.History(ctx, s.name, "u", "3")), sale.ErrUnknownOrder)

	events, cursor := s.feed("", 1)
	equal(t, kindsOf(events), "applied granted held held expired sold refunded restocked paused expired")
	equal(t, events[1].Grant, &grant)
	equal(t, events[7].Restock, &restock)
	is(t, s.Resume(ctx, s.name), nil)
	events, _ = s.feed(cursor, 10)
	equal(t, kindsOf(events), "resumed")
	is(t, errOf(s.Events(ctx, s.name, sale.Page{Cursor: "1-0.0"})), stockade.ErrInvalid)
}

func TestHookGetsEveryEventOnceWhoeverCommits(t *testing.T) {
	t.Parallel()
	plain := sharedShop(t, layout{sale.Committed, 2})
	db := sqltest.Open(t, plain.dsn)
	must(db.ExecContext(ctx, "CREATE TABLE mine (id TEXT PRIMARY KEY)"))(t)
	var failing atomic.Bool
	hooked := plain.open(ledger.Config{OnCommit: func(ctx context.Context, tx *sql.Tx, events []sale.Event) error {
		for _, event := range events {
			if _, err := tx.ExecContext(ctx, "INSERT INTO mine VALUES (?)", event.ID); err != nil {
				return err
			}
		}
		if failing.Load() {
			return errors.New("my table is locked")
		}
		return nil
	}})
	plain.apply(phones(1000, 0, 0))
	equal(t, crowd(400, func(i int) error { return errOf([]*shop{plain, hooked}[i%2].buy(fmt.Sprint(i), "1", 1)) }), map[string]int{"": 400})

	failing.Store(true)
	must(hooked.buy("late", "1", 1))(t)
	hookHealth := func() sale.HookHealth {
		return append(must(plain.Health(ctx, plain.name))(t).Hooks, sale.HookHealth{})[0]
	}
	eventually(t, "any process sees the failure", func() bool { return strings.Contains(hookHealth().Failure, "my table is locked") })
	failing.Store(false)
	must(hooked.Restock(ctx, hooked.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 1}))(t)
	eventually(t, "the hook catches up", func() bool { return hookHealth() == sale.HookHealth{Name: "default"} })

	hooked.wantCounts(600, 0, 401)
	is(t, hooked.client.Close(ctx), nil)
	events, _ := plain.feed("", 37)
	var rows int
	is(t, db.QueryRowContext(ctx, "SELECT count(*) FROM mine").Scan(&rows), nil)
	equal(t, [2]int{rows, len(events)}, [2]int{403, 403})
}

// The process that was told "unknown" need not be the one that asks again.
func TestFirstRefusalOnANewPrimaryShutsOutTheOldOnesEntries(t *testing.T) {
	t.Parallel()
	servers := redistest.StartReplicated(t, 1)
	s := newShop(t, servers.Client(), "p:", committed)
	s.apply(phones(0, 0, 0))
	db := sqltest.Open(t, s.dsn)
	for step, want := range []int{2, 2, 2, 3, 3} {
		if s.advance(time.Second); step == 3 {
			s.rdb = servers.Replicas[0].Client()
			for s.rdb.HGet(ctx, s.key(), "\tprimary").Val() == "" {
				runtime.Gosched()
			}
			is(t, s.rdb.Do(ctx, "REPLICAOF", "NO", "ONE").Err(), nil)
			s = s.open(ledgerDefaults)
			s.advance(time.Second)
		}
		is(t, errOf(s.buy("u", "1", 1)), sale.ErrSoldOut)
		var entries int
		is(t, db.QueryRowContext(ctx, "SELECT count(*) FROM stockade_entries").Scan(&entries), nil)
		equal(t, entries, want)
	}
}

func TestDeleteWaitsForTheHookAndTheFeedOutlivesIt(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.Committed, 2})
	var seen atomic.Int64
	hooked := s.open(ledger.Config{OnCommit: func(_ context.Context, _ *sql.Tx, events []sale.Event) error {
		seen.Add(int64(len(events)))
		return nil
	}})
	s.apply(phones(20, 0, 0))
	_, cursor := s.feed("", 10)
	crowd(20, func(i int) error { return errOf(s.buy(fmt.Sprint(i), "1", 1)) })
	is(t, s.Delete(ctx, s.name, sale.DeleteOptions{}), sale.ErrUncopied)
	is(t, errOf(s.buy("more", "1", 1)), sale.ErrSoldOut)
	is(t, hooked.Delete(ctx, s.name, sale.DeleteOptions{}), nil)
	equal(t, seen.Load(), 21)

	reader := s.open(ledgerDefaults)
	hooked.apply(phones(1, 0, 0))
	equal(t, must(s.Health(ctx, s.name))(t).Rebuilding, false)
	page := must(reader.Events(ctx, s.name, sale.Page{Cursor: cursor}))(t)
	equal(t, len(page.Events), 20)
	is(t, errOf(reader.Events(ctx, s.name, sale.Page{Cursor: page.Next})), sale.ErrUnknownSale)
	equal(t, kindsOf(must(reader.Events(ctx, s.name, sale.Page{}))(t).Events), "applied")
}

func TestOrdersGoOnWhileALateHookCatchesUp(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	s.apply(phones(1000, 0, 0))
	for i := range 200 {
		must(s.buy("u", fmt.Sprint(i), 1))(t)
	}
	var seen atomic.Int64
	ordered := make(chan struct{})
	hooked := s.open(ledger.Config{OnCommit: func(_ context.Context, _ *sql.Tx, events []sale.Event) error {
		if seen.Add(int64(len(events))) > 150 {
			<-ordered
		}
		return nil
	}})
	err := errOf(hooked.buy("v", "1", 1))
	close(ordered)
	is(t, err, nil)
	is(t, hooked.Delete(ctx, s.name, sale.DeleteOptions{}), nil)
	equal(t, seen.Load(), 202)
}

func TestFeedNoticesARestoredDatabase(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	s.apply(phones(9, 0, 0))
	restore := sqltest.Backup(t, s.dsn)
	must(s.buy("lost", "1", 1))(t)
	before, cursor := s.feed("", 10)
	is(t, s.client.Close(ctx), nil)
	restore()
	is(t, s.rdb.Del(ctx, s.key()).Err(), nil)

	s = s.open(ledgerDefaults)
	must(s.buy("new", "1", 1))(t)
	is(t, errOf(s.Events(ctx, s.name, sale.Page{Cursor: cursor})), stockade.ErrInvalid)
	after, _ := s.feed("", 10)
	equal(t, [2]bool{after[0].ID == before[0].ID, after[1].ID == before[1].ID}, [2]bool{true, false})
}

func TestCommittedSaleIsNotStoppedByASmallBacklog(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	spec := phones(20, 0, 0)
	spec.MaxBacklog = 1
	s.apply(spec)
	for i := range 20 {
		must(s.buy("u", fmt.Sprint(i), 1))(t)
	}
}

func TestDeleteInAnOutageIsNoRefusal(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := newShop(t, server.Client(), "p:", committed)
	s.apply(phones(1, 0, 0))
	db := must(sqlite.Open(ctx, s.dsn, ledgerDefaults))(t)
	t.Cleanup(func() { _ = db.Close() })
	hasty := must(sale.New(newClient(t, s.rdb, stockade.Config{Prefix: s.prefix, Timeout: 2 * time.Second}), sale.Config{Ledger: db, Passive: true}))(t)
	must(hasty.Health(ctx, s.name))(t)
	is(t, s.client.Close(ctx), nil)
	server.Kill()
	is(t, hasty.Delete(ctx, s.name, sale.DeleteOptions{}), stockade.ErrUnavailable)
}

func TestDamagedEntryHaltsUntilItsLossIsAccepted(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.WriteBehind, 1})
	s.apply(phones(5, 0, 0))
	is(t, s.client.Close(ctx), nil)
	head := []byte(s.rdb.HGet(ctx, s.key(), codec.FieldHead).Val())
	head[0]++ // the sequence number
	entry := strings.Repeat("f", 40) + "\x02\x00\x00\x00\x00\x00" + codec.EncodeBody(startMS, nil)
	is(t, s.rdb.HSet(ctx, s.key(), codec.FieldHead, head, fmt.Sprint("\tl:", head[0]), entry).Err(), nil)

	s = s.open(ledgerDefaults)
	is(t, errOf(s.Orders(ctx, s.name, sale.Page{})), sale.ErrHalted) // before any process has tried to commit it
	is(t, s.Load(ctx), sale.ErrHalted)
	is(t, errOf(s.open(ledgerDefaults).Orders(ctx, s.name, sale.Page{})), sale.ErrHalted)
	is(t, errOf(s.Orders(ctx, s.name, sale.Page{})), sale.ErrHalted)
	is(t, errOf(s.buy("u", "1", 1)), sale.ErrHalted)
	is(t, errOf(s.Rebuild(ctx, s.name, sale.RebuildOptions{})), sale.ErrUncopied)
	must(s.Rebuild(ctx, s.name, sale.RebuildOptions{AcceptLoss: true}))(t)
	s.wantCounts(5, 0, 0)
}

func TestAuditFindsDamage(t *testing.T) {
	t.Parallel()
	phone := func(sold int64) []any {
		item := codec.Item{Counts: journal.Counts{Available: 4, Sold: sold}, Listed: true, Declared: 5}
		return []any{"HSET", codec.PrefixItem + "phone", codec.EncodeItem(item)}
	}
	order := func(buyer, state string) []any {
		return []any{"HSET", buyer, must(codec.EncodeOrder(&journal.Order{
			OrderKey: journal.OrderKey{ID: "1"}, State: state, Revision: 1, CreatedMS: startMS, Lines: []journal.Line{{SKU: "phone", Quantity: 1}},
		}))(t)}
	}
	for _, damage := range []struct {
		layout  layout
		command []any
		want    string
	}{
		{redisOnly, []any{"HDEL", "u1"}, "its orders add up to 0 and 1"},
		{redisOnly, phone(2), "stock is 5, but 4 are available"},
		{committed, []any{"HDEL", "u1"}, `order "1" of buyer "u1": Redis has nothing`},
		{committed, order("u1", "cancelled"), "Redis has cancelled"},
		{committed, order("u9", "sold"), "the ledger has nothing"},
		{committed, phone(1), `item "phone": Redis has`},
		{committed, []any{"HSET", codec.PrefixBalances + "u1", codec.AppendTally(nil, codec.KindBalance, "wallet", 8)}, "Redis has 8; the ledger has 9"},
	} {
		s := sharedShop(t, damage.layout)
		s.apply(phones(5, 0, 0))
		must(s.buy("u1", "1", 1))(t)
		must(s.buy("u2", "1", 1))(t)
		must(s.Grant(ctx, s.name, sale.Grant{Buyer: "u1", ID: "g", Balance: "wallet", Amount: 9}))(t)
		is(t, s.rdb.Do(ctx, append([]any{damage.command[0], s.key()}, damage.command[1:]...)...).Err(), nil)
		audit := must(s.Audit(ctx, s.name, sale.AuditOptions{}))(t)
		if audit.MismatchCount != 1 || !strings.Contains(audit.Mismatches[0], damage.want) {
			t.Errorf("after %q got %q, want %q", damage.command, audit.Mismatches, damage.want)
		}
		if damage.layout == committed {
			equal(t, must(s.Rebuild(ctx, s.name, sale.RebuildOptions{}))(t), sale.Rebuilt{Orders: 2})
			s.wantCounts(3, 0, 2)
		}
	}
}

func TestAuditDuringASaleRaisesNoFalseAlarm(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		s.apply(phones(1e6, 0, time.Hour))
		var audited atomic.Bool
		var audits []sale.Audit
		codes := crowd(9, func(caller int) (err error) {
			if caller == 0 {
				defer audited.Store(true)
				for len(audits) < 3 && err == nil {
					var audit sale.Audit
					audit, err = s.Audit(ctx, s.name, sale.AuditOptions{})
					audits = append(audits, audit)
				}
			}
			for i := 0; caller > 0 && i < 200 && !audited.Load() && err == nil; i++ {
				buyer, id := fmt.Sprint(caller, i/2), fmt.Sprint(i)
				err = errors.Join(
					errOf(s.buy(buyer, id, 1)),
					errOf(s.Grant(ctx, s.name, sale.Grant{Buyer: buyer, ID: id, Balance: "wallet", Amount: 1})),
					errOf(s.Confirm(ctx, s.name, buyer, id)))
			}
			return err
		})
		equal(t, codes, map[string]int{"": 9})
		for _, audit := range audits {
			equal(t, audit.Mismatches, []string{})
		}
	})
}

func TestSaleRefusesAnotherLedgerOrPrefix(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	s.apply(phones(5, 0, 0))
	for _, edit := range []func(*shop){
		func(other *shop) { other.dsn = "" },
		func(other *shop) { other.dsn = sqltest.NewSQLite(t) },
		func(other *shop) { other.prefix += "typo:" },
	} {
		other := *s
		edit(&other)
		is(t, errOf(other.open(ledgerDefaults).buy("u", "1", 1)), sale.ErrWrongLedger)
	}
	s.wantCounts(5, 0, 0)
	equal(t, must(s.Health(ctx, s.name))(t).Rebuilds, 0)
}

func TestCloseCopiesWhatWasWrittenBehind(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.WriteBehind, 1})
	s.apply(phones(500, 0, 0))
	crowd(500, func(i int) error { return errOf(s.buy(fmt.Sprint(i), "1", 1)) })
	is(t, s.client.Close(ctx), nil)
	is(t, errOf(s.buy("u", "1", 1)), stockade.ErrClosed)
	is(t, s.rdb.Del(ctx, s.key()).Err(), nil)
	next := s.open(ledgerDefaults)
	must(next.Rebuild(ctx, s.name, sale.RebuildOptions{}))(t)
	next.wantCounts(0, 0, 500)
}

func TestDeleteRefusesWhileTheLedgerIsDown(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.WriteBehind, 1})
	s.apply(phones(5, 0, 0))
	closed := must(sqlite.Open(ctx, s.dsn, ledgerDefaults))(t)
	cut := must(sale.New(newClient(t, s.rdb, stockade.Config{Prefix: s.prefix, Timeout: 2 * time.Second}), sale.Config{Ledger: closed, Passive: true}))(t)
	is(t, closed.Close(), nil)
	must(cut.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "1", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}}))(t)
	is(t, cut.Delete(ctx, s.name, sale.DeleteOptions{}), sale.ErrUncopied)
	equal(t, must(cut.Health(ctx, s.name))(t).Backlog > 0, true)
	s.wantCounts(4, 0, 1)
}

func TestAToolOnTheWrongRedisLeavesAWriteBehindSaleAlone(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, layout{sale.WriteBehind, 2})
	s.apply(phones(4, 0, 0))
	must(s.buy("u", "1", 1))(t)

	db := must(sqlite.Open(ctx, s.dsn, ledgerDefaults))(t)
	t.Cleanup(func() { _ = db.Close() })
	wrong := redis.NewClient(&redis.Options{Addr: redistest.Start(t).Addr})
	t.Cleanup(func() { _ = wrong.Close() })
	hasty := newClient(t, wrong, stockade.Config{Prefix: s.prefix, Timeout: 3 * time.Second})
	tool := must(sale.New(hasty, sale.Config{Ledger: db, Passive: true}))(t)
	calls := []func() error{
		func() error { return errOf(tool.Get(ctx, s.name)) },
		func() error { return errOf(tool.Audit(ctx, s.name, sale.AuditOptions{})) },
		func() error { return tool.Pause(ctx, s.name) },
		func() error { return tool.Delete(ctx, s.name, sale.DeleteOptions{}) },
	}
	for message := range crowd(len(calls), func(i int) error { return calls[i]() }) {
		if !strings.Contains(message, "check its address") {
			t.Errorf("got %q", message)
		}
	}
	equal(t, wrong.DBSize(ctx).Val(), 0)
	s.wantCounts(3, 0, 1)
	equal(t, must(s.Health(ctx, s.name))(t).Rebuilds, 0)

	// One process at a time, as two would keep taking the sale from each other.
	is(t, errors.Join(hasty.Close(ctx), s.client.Close(ctx)), nil)
	moved := *s
	moved.rdb = wrong
	there := moved.open(ledgerDefaults)
	is(t, errOf(there.Rebuild(ctx, s.name, sale.RebuildOptions{})), sale.ErrWrongRedis)
	is(t, there.Move(ctx, sale.MoveOptions{}), nil)
	must(there.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 5}))(t)
	is(t, there.client.Close(ctx), nil)
	back := s.open(ledgerDefaults)
	is(t, back.Move(ctx, sale.MoveOptions{}), nil)
	back.wantCounts(8, 0, 1) // the first audit of the fenced copy has the ledger's counts
}

func TestAnAcknowledgedOrderIsNeverReportedAsBacklog(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, committed)
	s.apply(phones(20, 0, 0))
	checked := 0
	for i := range 20 {
		must(s.buy(fmt.Sprint(i), "1", 1))(t)
		began := time.Now()
		if health := must(s.Health(ctx, s.name))(t); time.Since(began) < 250*time.Millisecond { // it does not wait for a slower ledger
			equal(t, health, sale.Health{Durability: sale.Committed, At: health.At})
			checked++
		}
	}
	equal(t, checked > 0, true)
}
