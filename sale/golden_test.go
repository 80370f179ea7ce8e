package sale_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

// These hold the bytes that the Lua writes against those that Go's codec does.

func (s *shop) field(name string) string {
	s.t.Helper()
	return must(s.rdb.HGet(ctx, s.key(), name).Result())(s.t)
}

func (s *shop) wantField(name, want string) {
	s.t.Helper()
	equal(s.t, fmt.Sprintf("%q is %q", name, s.field(name)), fmt.Sprintf("%q is %q", name, want))
}

func TestLuaAndGoWriteTheSameRecords(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	ends := time.UnixMilli(startMS).Add(time.Hour)
	limit := sale.Limit{Name: "daily", Max: 1e12, SKUs: []string{"seat"}, Calendar: sale.Day, Zone: "Europe/Berlin"}
	s.apply(sale.Spec{Hold: time.Minute, MaxHold: time.Hour, EndsAt: ends, MaxBacklog: 77, Limits: []sale.Limit{limit}, Items: []sale.ItemSpec{
		{SKU: "seat", Stock: 1e12}, {SKU: "套装", Stock: 9, EndsAt: ends, Uses: linesOf("seat", 1e9)},
	}})
	must(s.Restock(ctx, s.name, sale.Restock{ID: "r", SKU: "seat", Quantity: -3}))(t)
	must(s.Grant(ctx, s.name, sale.Grant{Buyer: "u", ID: "g", Balance: "wallet", Amount: 1e12}))(t)
	keys := map[string]string{"card": "visa", "app": "web"}
	must(s.Order(ctx, s.name, sale.Request{Buyer: "u", ID: "plain", Lines: linesOf("seat", 1e9), Debits: wallet(5)}))(t)
	must(s.Order(ctx, s.name, sale.Request{
		Buyer: "u", ID: "full", Lines: linesOf("套装", 2), Debits: wallet(7), Credits: wallet(1), Meta: json.RawMessage(`{"a": 1}`), Keys: keys, Hold: time.Second,
	}))(t)
	must(s.ConfirmPayment(ctx, s.name, sale.Payment{Buyer: "u", ID: "full", PaymentID: "pay-1"}))(t)
	must(s.Refund(ctx, s.name, sale.Refund{Buyer: "u", ID: "full", RefundID: "f", Lines: linesOf("套装", 1), Restock: true}))(t)

	s.wantField("u", must(codec.EncodeOrder(&journal.Order{
		OrderKey: journal.OrderKey{ID: "plain"}, State: codec.Held, Revision: 1, CreatedMS: startMS, ExpiresMS: startMS + 60_000,
		Lines: []journal.Line{{SKU: "seat", Quantity: 1e9}}, Amounts: []journal.Amount{{Balance: "wallet", Amount: 5}},
	}))(t))
	s.wantField(codec.OrderField("u", "full"), must(codec.EncodeOrder(&journal.Order{
		OrderKey: journal.OrderKey{ID: "full"}, State: codec.Sold, Revision: 3, CreatedMS: startMS, ExpiresMS: startMS + 1000,
		Lines:   []journal.Line{{SKU: "套装", Quantity: 2, Refunded: 1, Restocked: 1}},
		Amounts: []journal.Amount{{Balance: "wallet", Amount: 7}, {Credit: true, Balance: "wallet", Amount: 1}},
		Uses:    []journal.Use{{SKU: "套装", Used: "seat", Quantity: 1e9}},
		Meta:    `{"a":1}`, PaymentID: "pay-1", Private: codec.Options("", keys, 1000),
	}))(t))
	s.wantField(codec.PrefixItem+"seat", codec.EncodeItem(codec.Item{
		Counts: journal.Counts{Available: 1e12 - 2e9 - 3, Held: 1e9, Sold: 1e9}, Listed: true, Declared: 1e12, Adjusted: -3,
	}))
	s.wantField(codec.PrefixItem+"套装", codec.EncodeItem(codec.Item{
		Counts: journal.Counts{Available: 8, Sold: 1}, Listed: true, Declared: 9,
		Definition: codec.Definition{EndsMS: ends.UnixMilli(), Uses: string(codec.AppendTally(nil, codec.KindItem, "seat", 1e9))},
	}))
	s.wantField(codec.PrefixBalances+"u", string(codec.AppendTally(nil, codec.KindBalance, "wallet", 1e12-11)))
	s.wantField(codec.PrefixRestock+"r", codec.Quantity("seat", -3))
	refunded := codec.AppendTally(nil, codec.KindItem, "套装", 1)
	s.wantField(codec.PrefixRefund+"u\tfull\tf", codec.RefundReceipt(codec.RefundRequest(true, false, refunded), refunded))
	s.wantField(codec.FieldCatalog, codec.Catalog{Version: 1, Applied: 1, Listed: 2, Stock: 1e12 + 6}.Encode())
	s.wantField(codec.FieldRules, codec.Rules{Limits: codec.NamedLimits, Settings: codec.Settings{
		EndsMS: ends.UnixMilli(), HoldMS: 60_000, MaxBacklog: 77, MaxHoldMS: hourMS,
	}}.Encode())

	equal(t, must(codec.DecodeLimitMax(s.field(codec.PrefixLimit+"daily")))(t), 1e12)
	equal(t, must(codec.DecodeHead(s.field(codec.FieldHead)))(t), codec.Head{Seq: 7, NextDeadlineMS: startMS + 1000, Holds: 1, Held: 1e9, Sold: 1e9 + 1})
	pages, later, err := codec.DecodeOrderList(s.field(codec.PrefixOrderList + "u"))
	equal(t, []any{pages, later, err}, []any{0, []string{"full"}, nil})
}

func TestLuaAndGoPutADigestInTheSameBucket(t *testing.T) {
	t.Parallel()
	const orders = 700
	s := retiringShop(t, committed, phones(orders, 0, 0))
	crowd(orders, func(i int) error { return errOf(s.buy(fmt.Sprint("u", i), "1", 1)) })
	s.retireAll()

	archive := must(codec.DecodeArchive(s.field(codec.FieldArchive)))(t)
	equal(t, [2]int64{archive.Digests, archive.Buckets}, [2]int64{2 * orders, 2*orders/codec.DigestsPerBucket + 1})
	s.wantField(codec.FieldArchive, archive.Encode())
	for i := range orders {
		digest := string(codec.AppendDigest(nil, codec.OrderField(fmt.Sprint("u", i), "1")))
		equal(t, strings.Contains(s.field(codec.BucketField(codec.BucketOf(digest, archive.Buckets))), digest), true)
	}
}
