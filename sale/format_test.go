package sale_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

// The files of a released format are never written again. A new format adds its own.
var recordFormat = flag.String("record-format", "", "write this folder's files from the current code")

// storedSale is the Redis side of a recorded sale; its ledger is a SQL dump beside it.
// Since format 2 its values are binary, and so quoted as in Go.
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

// useFormat2Records is useEveryRecord for what format 2 added, in a sale of its own.
func (s *shop) useFormat2Records() bool {
	t, name := s.t, "shop"
	kit := []sale.Line{{SKU: "kit", Quantity: 1}}
	must(s.Apply(ctx, sale.Spec{
		Name: name, Hold: time.Hour, MaxHold: 3 * time.Hour, Retain: time.Second,
		Items:  []sale.ItemSpec{{SKU: "seat", Stock: 20}, {SKU: "kit", Stock: 9, Uses: []sale.Line{{SKU: "seat", Quantity: 2}}}, {SKU: "old"}},
		Limits: []sale.Limit{{Name: "card", Max: 3, By: "card"}, {Name: "daily", Max: 5, SKUs: []string{"kit"}, Calendar: sale.Day, Zone: "Asia/Shanghai"}},
	}))(t)
	request := func(id string) sale.Request {
		return sale.Request{Buyer: "u", ID: id, Lines: kit, Meta: json.RawMessage(`{"gift":true}`), Keys: map[string]string{"card": "visa"}, Hold: time.Minute}
	}
	replays := []bool{
		must(s.Count(ctx, name, sale.Count{ID: "c", SKU: "seat", OnHand: 12}))(t).Replayed,
		must(s.Order(ctx, name, request("retired")))(t).Replayed,
		must(s.ConfirmPayment(ctx, name, sale.Payment{Buyer: "u", ID: "retired", PaymentID: "pay-1"}))(t).Replayed,
		must(s.Order(ctx, name, request("held")))(t).Replayed,
		must(s.Extend(ctx, name, "u", "held", 2*time.Hour))(t).Replayed,
		must(s.Amend(ctx, name, sale.Amendment{Buyer: "u", ID: "held", Revision: 2, Lines: slices.Concat(kit, kit)}))(t).Replayed,
	}
	is(t, errOf(s.Order(ctx, name, request("over"))), sale.ErrBuyerLimit)
	equal(t, must(s.Item(ctx, name, "seat"))(t), sale.Item{SKU: "seat", Stock: 12, Available: 6, Held: 4, Sold: 2, Restocked: -8})
	equal(t, must(s.Audit(ctx, name, sale.AuditOptions{}))(t).Mismatches, []string{})
	return !slices.Contains(replays, false)
}

func TestEveryFormatOpens(t *testing.T) {
	t.Parallel()
	if *recordFormat != "" {
		record(t, *recordFormat)
	}
	for format := 1; format <= codec.Version; format++ {
		for _, fromRedis := range []bool{true, false} {
			s := openRecorded(t, fmt.Sprint("testdata/format", format), fromRedis)
			equal(t, s.useEveryRecord(), true)
			equal(t, format == 1 || s.useFormat2Records(), true)
			// An upgrade is a rebuild.
			equal(t, must(s.Health(ctx, s.name))(t).Rebuilds == 0, fromRedis && format == codec.Version)
			equal(t, kindsOf(must(s.History(ctx, s.name, "买家", "1"))(t)), "held sold refunded")
			equal(t, must(s.Balances(ctx, s.name, "买家"))(t), []sale.Amount{{Balance: "points", Amount: 3}, {Balance: "wallet", Amount: 3}})
			is(t, errOf(s.buy("买家", "3", 1)), sale.ErrBuyerLimit)
			s.wantCounts(5, 4, 1)
			s.advance(time.Hour)
			s.wantCounts(9, 0, 1)
		}
	}
}

func openRecorded(t *testing.T, folder string, withRedis bool) *shop {
	s := &shop{t: t, rdb: redistest.Start(t).Client(), prefix: "p:", layout: layout{sale.Committed, 2}, name: "sale", dsn: sqltest.NewSQLite(t)}
	s.nowMS = newClock()
	s.advance(recordingTime)
	must(sqltest.Open(t, s.dsn).ExecContext(ctx, string(must(os.ReadFile(filepath.Join(folder, "ledger.sql")))(t))))(t)
	var stored storedSale
	is(t, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "redis.json")))(t), &stored), nil)
	for key, fields := range stored {
		for field, value := range fields {
			if strings.HasPrefix(value, `"`) {
				value = must(strconv.Unquote(value))(t)
			}
			if withRedis {
				is(t, s.rdb.HSet(ctx, key, field, value).Err(), nil)
			}
		}
	}
	return s.open(ledgerDefaults)
}

// recordingTime is long enough for orders to retire.
const recordingTime = 2 * time.Second

// record needs the sqlite3 command.
func record(t *testing.T, folder string) {
	s := newShop(t, redistest.Start(t).Client(), "p:", layout{sale.Committed, 2})
	equal(t, s.useEveryRecord(), false)
	equal(t, s.useFormat2Records(), false)
	s.advance(recordingTime)
	is(t, s.Retire(ctx, "shop"), nil)
	is(t, s.client.Close(ctx), nil)
	stored := storedSale{}
	for _, key := range s.rdb.Keys(ctx, "p:sale:*").Val() { // The other keys are indexes, and a marker that names the database's path.
		stored[key] = s.rdb.HGetAll(ctx, key).Val()
		for field, value := range stored[key] {
			stored[key][field] = strconv.Quote(value)
		}
	}
	is(t, os.MkdirAll(folder, 0o755), nil)
	is(t, os.WriteFile(filepath.Join(folder, "redis.json"), must(json.MarshalIndent(stored, "", "  "))(t), 0o644), nil)
	is(t, os.WriteFile(filepath.Join(folder, "ledger.sql"), must(exec.CommandContext(ctx, "sqlite3", s.dsn, ".dump").Output())(t), 0o644), nil)
}
