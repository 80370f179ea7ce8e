package salecsv

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { redistest.Main(m) }

// shop is a sale named s.
type shop struct {
	t      *testing.T
	sales  *sale.Sales
	orders int
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func newShop(t *testing.T, durability sale.Durability) *shop {
	s := &shop{t: t}
	l, err := sqlite.Open(t.Context(), sqltest.NewSQLite(t), ledger.Config{})
	s.must(err)
	rdb, prefix := redistest.Shared(t)
	client, err := stockade.New(rdb, stockade.Config{Prefix: prefix, Timeout: time.Minute})
	s.must(err)
	t.Cleanup(func() { s.must(errors.Join(client.Close(context.Background()), l.Close())) })
	s.sales, err = sale.New(client, sale.Config{Ledger: l, Passive: true})
	s.must(err)
	_, err = s.sales.Apply(t.Context(), sale.Spec{Name: "s", Durability: durability})
	s.must(err)
	return s
}

func ignoreProgress(int64) {}

func (s *shop) try(text, id string) (Report, error) {
	file, err := Open("f.csv", strings.NewReader(text), []string{"name"})
	if err != nil {
		return Report{}, err
	}
	defer file.Close()
	plan, err := file.Check(s.t.Context(), s.sales, "s", ignoreProgress)
	if err != nil {
		return Report{}, err
	}
	return plan.Apply(s.t.Context(), id, ignoreProgress)
}

func (s *shop) load(text string, want Report) {
	s.t.Helper()
	if got, err := s.try(text, ""); err != nil || got != want {
		s.t.Fatalf("%.200q: got %+v, %v; want %+v", text, got, err, want)
	}
}

func (s *shop) export() string {
	var text strings.Builder
	s.must(Export(s.t.Context(), &text, s.sales, "s", ExportOptions{Progress: ignoreProgress}))
	return text.String()
}

func (s *shop) item(sku string) sale.Item {
	item, err := s.sales.Item(s.t.Context(), "s", sku)
	s.must(err)
	return item
}

func (s *shop) sell(sku string, quantity int64) {
	s.orders++
	_, err := s.sales.Order(s.t.Context(), "s", sale.Request{Buyer: fmt.Sprint("b", s.orders), ID: "1", Lines: []sale.Line{{SKU: sku, Quantity: quantity}}})
	s.must(err)
}

func (s *shop) expectOnHand(sku string, want int64) {
	s.t.Helper()
	if item := s.item(sku); item.OnHand() != want {
		s.t.Fatalf("got %+v, want %d on hand", item, want)
	}
}

func TestHoweverSaved(t *testing.T) {
	t.Parallel()
	const clean = "sku,stock,ends_at\n007,1200,2999-01-02T03:04:00Z\n手机,5,\n"
	s := newShop(t, sale.RedisOnly)
	s.load(clean, Report{Rows: 2, Added: 2})
	if item := s.item("007"); item.Stock != 1200 || !item.EndsAt.Equal(time.Date(2999, 1, 2, 3, 4, 0, 0, time.UTC)) {
		t.Fatal(item)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for _, text := range []string{
		byteOrderMark + clean, utf16, strings.TrimSpace(clean), "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", ",,\n,,,,\n\n"),
		"Stock list,,\n\n" + clean, strings.Replace(clean, "1200", "1\u00a0200.00", 1), strings.Replace(clean, "1200", ` 1200.0 `, 1),
		",Name,Ends At,STOCK, SKU\n0,\"a\nb\",2999/1/2 11:04 +08:00,1200,\"007\"\n1,c,,5,手机\n",
	} {
		s.load(text, Report{Rows: 2})
	}
}

func TestAMistakeIsNamedOnItsLineAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, sale.RedisOnly)
	s.load("sku,stock,uses,listed\na,10,,\nkit,1,a:1,\nold,1,,no\n", Report{Rows: 3, Added: 3, Delisted: 1})
	s.sell("a", 4)
	before := s.export()
	const start = "sku,stock\nfine,1\n"
	for text, want := range map[string]string{
		"":                               "1: no heading has the column sku",
		"sku,stok\n":                     `1: unknown column "stok"`,
		"sku,stock,Stock\n":              "1: the column stock stands twice",
		start + "b,1.5":                  `3: stock "1.5" is not a whole number`,
		start + "b,1.000":                `3: stock "1.000" is ambiguous`,
		start + "b,1,000":                `3: the cell "000" has no heading`,
		start + "b,-1":                   "3: stock is -1",
		start + "b,99999999999999999999": `3: stock "99999999999999999999" is too large`,
		start + "b":                      `3: the row ends before the column "stock"`,
		start + "b,":                     `3: the sale has no item "b"`,
		start + "\nfine,2":               `4: sku "fine" already stands on line 2`,
		start + "“b”,1":                  `3: sku "“b”" has curly quotes`,
		start + "b\u00a0,1":              `3: sku "b\u00a0" has a space`,
		start + "\xc4\xe3,1":             "3: this line is not UTF-8",
		start + "\"b,1\nc,1":             "3: not valid CSV",
		start + "\"" + strings.Repeat("b\n", 1e6):  "3: a quote is not closed",
		start + strings.Repeat("b", 1e5):           "3: the line is longer",
		start + "4.00638E+12,1":                    `3: sku "4.00638E+12" is a number that a spreadsheet has rounded`,
		start + "Total,1":                          `3: the row "Total" looks like a total`,
		start + "a,3":                              `3: the stock of "a" would be less than is held and sold`,
		start + "old,2":                            `3: "old" is delisted`,
		"sku,on_hand\nfine,1\na,-1":                `3: on_hand "-1" is out of range`,
		"sku,ends_at\na,2030-01-02 03:04":          `2: ends_at "2030-01-02 03:04" has no time zone`,
		"sku,stock,uses\nfine,1,\nb,1,nothing:1\n": `3: uses names "nothing"`,
		"sku,stock,uses\nfine,1,\na,,kit:1\n":      `3: the item "a" uses itself`,
	} {
		if _, err := s.try(text, ""); !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), "f.csv:"+want) {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
	if after := s.export(); after != before {
		t.Fatal(after)
	}
}

func TestAbsentColumnsKeepWhatAnItemHas(t *testing.T) {
	t.Parallel()
	s := newShop(t, sale.Committed)
	s.load("sku,stock,per_buyer,uses\nkit,5,2,part:3\npart,9,,\n", Report{Rows: 2, Added: 2})
	s.load("sku,stock\nkit,6\n", Report{Rows: 1, Changed: 1})
	want := sale.ItemSpec{SKU: "kit", Stock: 6, PerBuyer: 2, Uses: []sale.Line{{SKU: "part", Quantity: 3}}}
	if got := s.item("kit").Spec(); !reflect.DeepEqual(got, want) {
		t.Fatal(got)
	}
	s.load("sku,stock,per_buyer,listed\nkit,,,no\n", Report{Rows: 1, Changed: 1, Delisted: 1})
	s.load("sku,on_hand\nkit,4\n", Report{Rows: 1, Counted: 1})
	if got := s.item("kit"); got.PerBuyer != 0 || got.Spec().Stock != 6 || got.Available != 4 || !got.Delisted {
		t.Fatal(got)
	}
}

func TestCountsAreMadeOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t, sale.Committed)
	const counts = "sku,on_hand\na,10\n"
	s.load(counts, Report{Rows: 1, Added: 1, Counted: 1})
	s.sell("a", 3)
	s.load(strings.ReplaceAll(counts, ",", ";"), Report{Rows: 1, Replayed: 1})
	s.expectOnHand("a", 7)
	_, err := s.try(counts, "tuesday")
	s.must(err)
	s.expectOnHand("a", 10)
}

func TestAnExportComesBack(t *testing.T) {
	t.Parallel()
	s := newShop(t, sale.Committed)
	s.must(s.sales.SetItems(t.Context(), "s", []sale.ItemSpec{
		{SKU: "a", Stock: 10, PerBuyer: 5, EndsAt: time.Date(2999, 1, 2, 3, 4, 5, 6e6, time.UTC)},
		{SKU: `=SUM(1,"2")`, Stock: 1, Uses: []sale.Line{{SKU: "-x|y:1%7C", Quantity: 2}, {SKU: "a", Quantity: 1}}},
		{SKU: "-x|y:1%7C", Stock: 2}, {SKU: "'=1", Stock: 3}, {SKU: "b;@c"},
	}))
	s.must(s.sales.Delist(t.Context(), "s", []string{"b;@c"}))
	s.sell("a", 3)
	exported := s.export()
	if !strings.Contains(exported, `"'=SUM(1,""2"")"`) || !strings.Contains(exported, "b;'@c") {
		t.Error(exported)
	}

	s.sell("a", 2)
	s.load(exported, Report{Rows: 5})
	s.expectOnHand("a", 5) // and not the 7 of the file
	s.load(strings.Replace(exported, "a,10,7,", "a,10,20,", 1), Report{Rows: 5, Counted: 1})
	s.expectOnHand("a", 20)

	// Another sale gets what was on hand, also if a first import was cut short before its count.
	other := newShop(t, sale.RedisOnly)
	other.must(other.sales.SetItems(t.Context(), "s", []sale.ItemSpec{unfinished("a", 10)}))
	other.load(exported, Report{Rows: 5, Added: 5, Delisted: 1})
	if got := other.export(); got != strings.Replace(exported, "yes,0,3,7", "yes,0,0,7", 1) {
		t.Fatalf("got\n%s\nfrom\n%s", got, exported)
	}
}

func TestRowsMaySpanSlabs(t *testing.T) {
	t.Parallel()
	s := newShop(t, sale.RedisOnly)
	var text strings.Builder
	text.WriteString("sku,stock,uses\nticket,5,hall:1\n")
	for i := range chunkSize {
		fmt.Fprintf(&text, "%d,1,\n", i)
	}
	if _, err := s.try(text.String()+"ticket,1,\n", ""); err == nil || strings.Count(s.export(), "\n") != 1 {
		t.Fatal(err)
	}
	s.load(text.String()+"hall,3,\n", Report{Rows: chunkSize + 2, Added: chunkSize + 2})
	s.sell("ticket", 2)
	s.expectOnHand("hall", 1)
	s.load(s.export(), Report{Rows: chunkSize + 2})
}

func TestAnyTextIsInertAndComesBack(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune(`=-@'"; a|%257C:`))).Draw(t, "text")
		for cell := range strings.SplitSeq(inert(text), ";") {
			if strings.IndexAny(strings.TrimLeft(cell, `" `), formulaSigns) == 0 {
				t.Fatalf("%q would run", cell)
			}
		}
		if got := fromInert(inert(text)); got != text {
			t.Fatalf("came back as %q", got)
		}
		uses := []sale.Line{{SKU: "x" + text + "x", Quantity: 2}}
		if got, err := readUses(UsesText(uses)); err != nil || !reflect.DeepEqual(got, uses) {
			t.Fatalf("uses came back as %v, %v", got, err)
		}
	})
}
