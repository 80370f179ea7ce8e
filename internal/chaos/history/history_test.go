package history

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stockade-go/stockade/sale"
)

func expect(t *testing.T, v Verdict, want ...Kind) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(v.Counts)); !slices.Equal(got, want) {
		t.Errorf("found %v, want %v: %q", got, want, v.Examples)
	}
}

func at(ms int64) time.Time    { return time.UnixMilli(ms) }
func span(from, to int64) Span { return Span{at(from), at(to)} }

func event(buyer, id string, state sale.State, revision, units int64, debits ...sale.Amount) sale.Event {
	lines := []sale.Line{{SKU: "phone", Quantity: units}}
	return sale.Event{Order: &sale.Order{Buyer: buyer, ID: id, State: state, Revision: revision, Lines: lines, Debits: debits, CreatedAt: at(1)}}
}

func TestEachCheckOfASaleCanFail(t *testing.T) {
	t.Parallel()
	key, other := OrderKey{"drop", "ann", "1"}, OrderKey{"drop", "bob", "1"}
	grant := sale.Event{Grant: &sale.Grant{Buyer: "ann", ID: "gift", Balance: "wallet", Amount: 10}}
	refund := sale.Event{Refund: &sale.Refund{RefundID: "r1"}}
	price := sale.Amount{Balance: "wallet", Amount: 7}
	sound := []sale.Event{grant, event("ann", "1", sale.Held, 1, 2, price), event("ann", "1", sale.Sold, 2, 2, price)}
	row := Order{Key: key, State: sale.Sold, Revision: 2, CreatedMS: 1, Units: 2}
	wallet := map[Account]int64{{"ann", "wallet"}: 3}

	apply := func(events ...sale.Event) func(*Replay) {
		return func(r *Replay) {
			for _, event := range events {
				r.Apply(event)
			}
		}
	}
	told := func(order Order) func(*Replay) { return func(r *Replay) { r.CheckTold([]Order{order}, nil) } }
	cases := []struct {
		name string
		then func(*Replay)
		want []Kind
	}{
		{"sound", func(r *Replay) {
			r.CheckTold([]Order{row, {Key: other}}, []Change{{"drop", "gift", 10}})
			r.CheckItems([]sale.Item{{SKU: "phone", Stock: 4, Available: 2, Sold: 2}})
			r.CheckTables([]Order{row}, wallet)
		}, nil},
		{"oversold for a moment", apply(event("bob", "1", sale.Held, 1, 3), event("bob", "1", sale.Expired, 2, 3)), []Kind{Oversold}},
		{"over the limit", apply(event("ann", "2", sale.Sold, 1, 2)), []Kind{OverLimit}},
		{"overdrawn", apply(event("ann", "2", sale.Sold, 1, 1, price)), []Kind{OverLimit}},
		{"an order twice", apply(sound[1]), []Kind{Twice}},
		{"a grant twice", apply(grant), []Kind{Twice}},
		{"a refund twice", apply(refund, refund), []Kind{Twice}},
		{"a lost order", told(Order{Key: other, State: sale.Sold, Revision: 1}), []Kind{Lost}},
		{"a lost refund", told(Order{Key: key, State: sale.Refunded, Revision: 3, CreatedMS: 1, Units: 2}), []Kind{Lost}},
		{"a lost cancel", told(Order{Key: key, State: sale.Cancelled, Revision: 2, CreatedMS: 1, Units: 2}), []Kind{Lost}},
		{"an order lost and made again", told(Order{Key: key, State: sale.Held, Revision: 1, Units: 2}), []Kind{Lost}},
		{"a lost restock", func(r *Replay) { r.CheckTold(nil, []Change{{"drop", "delivery", 5}}) }, []Kind{Lost}},
		{"a refused order", told(Order{Key: key}), []Kind{Phantom}},
		{"a lost unit", func(r *Replay) { r.CheckItems([]sale.Item{{SKU: "phone", Stock: 4, Available: 1, Sold: 2}}) }, []Kind{Mismatch}},
		{"a missing row", func(r *Replay) { r.CheckTables(nil, wallet) }, []Kind{Mismatch}},
		{"an old row", func(r *Replay) { r.CheckTables([]Order{{Key: key, State: sale.Held, Revision: 1, Units: 2}}, wallet) }, []Kind{Mismatch}},
		{"a wrong balance", func(r *Replay) { r.CheckTables([]Order{row}, nil) }, []Kind{Mismatch}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var v Verdict
			r := NewReplay(&v, sale.Spec{Name: "drop", PerBuyer: 3, Items: []sale.ItemSpec{{SKU: "phone", Stock: 4}}})
			apply(sound...)(r)
			c.then(r)
			expect(t, v, c.want...)
		})
	}
}

func TestEachCheckOfALockCanFail(t *testing.T) {
	t.Parallel()
	first := Hold{Fence: 10, Asked: at(1), Sure: span(2, 5)}
	cases := []struct {
		name    string
		second  Hold
		amnesia Times
		want    []Kind
	}{
		{"in turn", Hold{Fence: 11, Asked: at(3), Sure: span(6, 8)}, nil, nil},
		{"at once", Hold{Fence: 11, Asked: at(3), Sure: span(4, 8)}, Times{span(20, 30)}, []Kind{TwoHolders}},
		{"at once after a loss", Hold{Fence: 11, Asked: at(3), Sure: span(4, 8)}, Times{span(3, 3)}, nil},
		{"the same fence", Hold{Fence: 10, Asked: at(3), Sure: span(6, 8)}, Times{span(3, 3)}, []Kind{FenceOrder}},
		{"a lower fence", Hold{Fence: 9, Asked: at(3), Sure: span(6, 8)}, Times{span(3, 3)}, []Kind{FenceOrder}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var v Verdict
			v.CheckLocks([]Hold{first, c.second}, c.amnesia)
			expect(t, v, c.want...)
		})
	}
}

func TestOnlyRisingFencesKeepAStaleWriteOut(t *testing.T) {
	t.Parallel()
	for fence, want := range map[int64][]Kind{1: {StaleWrite}, 2: nil} {
		var r Resource
		paused, next := Access{Fence: 1}, Access{Fence: fence}
		_, _ = r.Read(paused, &paused.Value), r.Read(next, &next.Value)
		_, _ = r.Write(next, new(bool)), r.Write(paused, new(bool))
		var v Verdict
		v.CheckResource(&r)
		expect(t, v, want...)
	}
}

func TestLimitsAreExcusedOnlyByALossWhileInUse(t *testing.T) {
	t.Parallel()
	for lossAt, want := range map[int64][]Kind{3: nil, 9: {RateExceeded, Twice}} {
		var v Verdict
		usage, amnesia := Usage{}.Add(Usage{2, span(1, 2)}).Add(Usage{2, span(4, 5)}), Times{span(lossAt, lossAt)}
		v.CheckRate(map[string]Usage{"key": usage}, 3, amnesia)
		v.CheckSurprises([]Violation{{Kind: Twice, Unless: &usage.Span}}, amnesia)
		expect(t, v, want...)
	}
}
