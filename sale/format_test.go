package sale_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/redistest"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// The files of a released format are never written again. A new format adds its own.
var recordFormat = flag.String("record-format", "", "write this folder's files from the current code")

// storedSale is the Redis side of a recorded sale; its ledger is a SQL dump beside it.
type storedSale map[string]map[string]string

var walletOrder = sale.Request{
	Buyer: "买家", ID: "1", Lines: []sale.Line{{SKU: "phone", Quantity: 2}},
	Debits: []sale.Amount{{Balance: "wallet", Amount: 7}}, Credits: []sale.Amount{{Balance: "points", Amount: 3}},
}

// useEveryRecord can be repeated, and reports whether all of it was a replay.
func (s *shop) useEveryRecord() bool {
	t := s.t
	s.apply(phones(9, 4, time.Hour))
	replays := []bool{
		must(s.Grant(ctx, s.name, sale.Grant{Buyer: "买家", ID: "g", Balance: "wallet", Amount: 10}))(t).Replayed,
		must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "phone", Quantity: 1}))(t).Replayed,
		must(s.Order(ctx, s.name, walletOrder))(t).Replayed,
		must(s.Confirm(ctx, s.name, "买家", "1"))(t).Replayed,
		must(s.Refund(ctx, s.name, sale.Refund{Buyer: "买家", ID: "1", RefundID: "f", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}, Restock: true}))(t).Replayed,
		must(s.buy("买家", "2", 3))(t).Replayed,
		must(s.buy("u3", "1", 1))(t).Replayed,
		must(s.Cancel(ctx, s.name, "u1", "blocked"))(t).Replayed,
	}
	return !slices.Contains(replays, false)
}

func TestFormat1Opens(t *testing.T) {
	t.Parallel()
	if *recordFormat != "" {
		record(t, *recordFormat)
	}
	for _, fromRedis := range []bool{true, false} {
		s := &shop{t: t, rdb: redistest.Start(t).Client(), prefix: "p:", layout: layout{sale.Committed, 2}, name: "sale", dsn: sqltest.NewSQLite(t)}
		s.nowMS = newClock()
		must(sqltest.Open(t, s.dsn).ExecContext(ctx, string(must(os.ReadFile("testdata/format1/ledger.sql"))(t))))(t)
		var stored storedSale
		is(t, json.Unmarshal(must(os.ReadFile("testdata/format1/redis.json"))(t), &stored), nil)
		for key, fields := range stored {
			if fromRedis {
				is(t, s.rdb.HSet(ctx, key, fields).Err(), nil)
			}
		}

		s = s.open(ledgerDefaults)
		equal(t, s.useEveryRecord(), true)
		equal(t, must(s.Health(ctx, s.name))(t).Rebuilds == 0, fromRedis)
		equal(t, kindsOf(must(s.History(ctx, s.name, "买家", "1"))(t)), "held sold refunded")
		equal(t, must(s.Balances(ctx, s.name, "买家"))(t), []sale.Amount{{Balance: "points", Amount: 3}, {Balance: "wallet", Amount: 3}})
		is(t, errOf(s.buy("买家", "3", 1)), sale.ErrBuyerLimit)
		s.wantCounts(5, 4, 1)
		s.advance(time.Hour)
		s.wantCounts(9, 0, 1)
	}
}

// record needs the sqlite3 command.
func record(t *testing.T, folder string) {
	s := newShop(t, redistest.Start(t).Client(), "p:", layout{sale.Committed, 2})
	equal(t, s.useEveryRecord(), false)
	is(t, s.client.Close(ctx), nil)
	stored := storedSale{}
	for _, key := range s.rdb.Keys(ctx, "*").Val() {
		stored[key] = s.rdb.HGetAll(ctx, key).Val()
	}
	is(t, os.MkdirAll(folder, 0o755), nil)
	is(t, os.WriteFile(filepath.Join(folder, "redis.json"), must(json.MarshalIndent(stored, "", "  "))(t), 0o644), nil)
	is(t, os.WriteFile(filepath.Join(folder, "ledger.sql"), must(exec.CommandContext(ctx, "sqlite3", s.dsn, ".dump").Output())(t), 0o644), nil)
}
