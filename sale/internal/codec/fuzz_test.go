package codec_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

var (
	fullOrder = journal.Order{
		OrderKey: journal.OrderKey{Buyer: "u", ID: "订单"}, State: codec.Sold, Revision: 3, CreatedMS: 1_800_000_000_000, ExpiresMS: 1_800_000_060_000,
		Lines:   []journal.Line{{SKU: "kit", Quantity: 2, Refunded: 1, Restocked: 1}},
		Amounts: []journal.Amount{{Balance: "wallet", Amount: 7, Refunded: 2}, {Credit: true, Balance: "points", Amount: 1}},
		Uses:    []journal.Use{{SKU: "kit", Used: "seat", Quantity: 4}},
		Meta:    `{"a":1}`, PaymentID: "pay-1", Private: codec.Options("", map[string]string{"card": "visa"}, 60_000),
	}
	fullItem = codec.Item{
		Counts: journal.Counts{SKU: "kit", Available: -1, Held: 3, Sold: 2}, Known: true, Short: true, Declared: 9, Adjusted: -5,
		Definition: codec.Definition{PerBuyer: 1, StartsMS: 1, EndsMS: 2, Uses: string(codec.AppendTally(nil, codec.KindItem, "seat", 4))},
	}
	fullSpec = codec.Spec{SKUs: []string{"kit"}, Limits: []codec.Limit{{Name: "n", Max: 1 << 39, By: "card", Calendar: "day", Zone: "UTC", SKUs: []string{"kit"}}}}
)

func errOf[T any](_ T, err error) error { return err }

func encodedOrder(t testing.TB, order journal.Order) string {
	record, err := codec.EncodeOrder(&order)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func fullBody(t testing.TB) string {
	tally := codec.AppendTally(nil, codec.KindDebit, "wallet", 2)
	return codec.EncodeBody(1, []codec.Note{
		{Kind: codec.NoteReceipt, Name: codec.PrefixRefund + "u\t1\tr", Value: codec.RefundReceipt(codec.RefundRequest(true, false, tally), tally)},
		{Kind: codec.Refunded, Name: "u", Value: encodedOrder(t, fullOrder)},
		{Kind: codec.NoteReceipt, Name: codec.PrefixGrant + "u\tg", Value: "\x00" + string(tally)},
		{Kind: codec.NoteReceipt, Name: codec.PrefixRestock + "r", Value: codec.Quantity("kit", -2)},
		{Kind: codec.EventCounted, Name: "c", Value: codec.Quantity("kit", 2)},
		{Kind: codec.EventDelisted, Value: string(codec.Pack{}.Texts("kit"))},
		{Kind: codec.NoteItem, Name: codec.PrefixItem + "kit", Value: codec.EncodeItem(fullItem)},
		{Kind: codec.NoteBalances, Name: "u", Value: string(tally)},
	})
}

// Whatever the bytes, a decoder ends quickly, with a value or with ErrDamaged.
func FuzzDecoders(f *testing.F) {
	for _, seed := range []string{
		"", encodedOrder(f, fullOrder), codec.EncodeItem(fullItem), fullSpec.Encode(), fullBody(f),
		codec.Archive{Buckets: 1}.Encode(), codec.Rules{}.Encode(), "\xdd\xff\xff\xff\xff", "\xdb\xff\xff\xff\xff", "sold_out\ta\t1\t2\t0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, record string) {
		entry := journal.Entry{Body: record}
		_, _, listErr := codec.DecodeOrderList(record)
		u := codec.Unpacking(record)
		u.Cut(3)
		for _, err := range []error{
			errOf(codec.DecodeOrder("u", record)), errOf(codec.ItemRow("kit", record)), errOf(codec.DecodeSpec(record)),
			errOf(codec.DecodeTally(record)), errOf(codec.DecodeBalances("u", record)), errOf(codec.DecodeTransfers(record)),
			errOf(codec.DecodeRules(record)), errOf(codec.DecodeHead(record)), errOf(codec.DecodeLog(record)),
			errOf(codec.DecodeCatalog(record)), errOf(codec.DecodeArchive(record)), errOf(codec.DecodeLimitMax(record)),
			errOf(codec.Events(entry)), errOf(codec.Project([]journal.Entry{entry})), errOf(codec.Events(codec.DecodeEntry(1, record))),
			listErr, u.Err(),
		} {
			if err != nil && !errors.Is(err, codec.ErrDamaged) {
				t.Fatalf("got %v", err)
			}
		}
		codec.DecodeSoldOut(record)
		codec.ParseIdentity(record)

		// What SQL keeps of an item must give Redis the same bytes back.
		if row, err := codec.ItemRow("kit", record); err == nil && record != "" && codec.ItemRecord(row) != record {
			t.Fatalf("the item came back as %q", codec.ItemRecord(row))
		}
	})
}

func TestRecordsComeBackAsTheyWere(t *testing.T) {
	t.Parallel()
	order, orderErr := codec.DecodeOrder("u", encodedOrder(t, fullOrder))
	item, itemErr := codec.DecodeItem("kit", codec.EncodeItem(fullItem))
	spec, specErr := codec.DecodeSpec(fullSpec.Encode())
	got, want := []any{order, item, spec}, []any{fullOrder, fullItem, fullSpec}
	if err := errors.Join(orderErr, itemErr, specErr); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

func TestAnEntryThatIsCutShortIsDamaged(t *testing.T) {
	t.Parallel()
	body := fullBody(t)
	if events, err := codec.Events(journal.Entry{Body: body}); err != nil || len(events) != 5 {
		t.Fatalf("the whole entry has %d events: %v", len(events), err)
	}
	for size := range len(body) {
		entry := journal.Entry{Body: body[:size]}
		if !errors.Is(errOf(codec.Events(entry)), codec.ErrDamaged) || !errors.Is(errOf(codec.Project([]journal.Entry{entry})), codec.ErrDamaged) {
			t.Errorf("its first %d bytes pass", size)
		}
	}
}
