package salefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

const (
	oneItem = "items:\n  - sku: a\n    stock: 1\n"
	whole   = `# 大促
name: "618"
per_buyer: 3
hold: 1h 30m
starts_at: 2030-06-18T20:00:00+08:00
ends_at: 2030-06-19 00:00 UTC
durability: write-behind
shards: 4
max_backlog: 500
items:
  - &first
    sku: 手机
    stock: 100
    per_buyer: 1
    starts_at: 2030-06-18T13:00:00Z
    ends_at: 2030-06-18T14:00:00Z
  - <<: *first
    sku: case
  - {sku: cable, stock: 0}
`
)

func read(text string) (sale.Spec, error) { return Read("f.yaml", strings.NewReader(text)) }

func TestEveryFieldHoweverSaved(t *testing.T) {
	t.Parallel()
	at := func(hour int) time.Time { return time.Date(2030, 6, 18, hour, 0, 0, 0, time.UTC) }
	want := sale.Spec{
		Name: "618", PerBuyer: 3, Hold: 90 * time.Minute, StartsAt: at(12), EndsAt: at(24), Durability: sale.WriteBehind, Shards: 4, MaxBacklog: 500,
		Items: []sale.ItemSpec{
			{SKU: "手机", Stock: 100, PerBuyer: 1, StartsAt: at(13), EndsAt: at(14)},
			{SKU: "case", Stock: 100, PerBuyer: 1, StartsAt: at(13), EndsAt: at(14)},
			{SKU: "cable"},
		},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(whole)
	for name, text := range map[string]string{
		"clean": whole, "BOM": "\uFEFF" + whole, "UTF-16": utf16, "markers": "---\n" + whole + "---\n",
		"CRLF": strings.ReplaceAll(whole, "\n", "\r\n"), "CR": strings.ReplaceAll(whole, "\n", "\r"),
	} {
		if got, err := read(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

const shop = `name: shop
hold: 5m
max_hold: 1h
retain: 2h
limits:
  - {name: daily, max: 2, by: card, skus: [flash, 12”], calendar: day, zone: Asia/Shanghai}
  - {name: ever, max: 9}
items:
  - {sku: 12”, stock: 5}
  - sku: flash
    stock: 1
    uses:
      - {sku: 12”, quantity: 2}
`

func TestAShop(t *testing.T) {
	t.Parallel()
	want := sale.Spec{
		Name: "shop", Hold: 5 * time.Minute, MaxHold: time.Hour, Retain: 2 * time.Hour,
		Limits: []sale.Limit{
			{Name: "daily", Max: 2, By: "card", SKUs: []string{"flash", "12”"}, Calendar: sale.Day, Zone: "Asia/Shanghai"},
			{Name: "ever", Max: 9},
		},
		Items: []sale.ItemSpec{{SKU: "12”", Stock: 5}, {SKU: "flash", Stock: 1, Uses: []sale.Line{{SKU: "12”", Quantity: 2}}}},
	}
	if got, err := read(shop); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	t.Parallel()
	odd := "name: 'null'\nitems: [{sku: '007', stock: 1}, {sku: '~', stock: 0}, {sku: 'a: #b', stock: 2}, {sku: '<<', stock: 2}]"
	long := "name: s\nitems:\n"
	for i := range 1001 {
		long += fmt.Sprintf("- {sku: s%d, stock: 1, uses: [{sku: hall, quantity: 2}]}\n", i)
	}
	for _, text := range []string{whole, shop, odd, long} {
		want, err := read(text)
		var written strings.Builder
		if err = errors.Join(err, Of(want).Write(&written)); err != nil {
			t.Fatal(err)
		}
		if got, err := read(written.String()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", &written, got, err)
		}
	}
}

func TestASaleNeedsNoItems(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"name: s", "name: s\nitems: []"} {
		if got, err := read(text); err != nil || !reflect.DeepEqual(got, sale.Spec{Name: "s"}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestNamesStayAsTyped(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"00123", "1e3", "no", "1.10", "0x1F", "1_000", "true", "2030-06-18", "12:30", ".inf", "+1", "123456789012345678901234567890"} {
		spec, err := read(fmt.Sprintf("name: %s\nitems:\n  - sku: %[1]s\n    stock: 1\n", name))
		if err != nil || spec.Name != name || spec.Items[0].SKU != name {
			t.Errorf("%s: got %+v, %v", name, spec, err)
		}
	}
}

func TestSpellingsOfOneTime(t *testing.T) {
	t.Parallel()
	want := time.Date(2030, 6, 8, 1, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"2030-06-08T01:30:00Z", "2030-06-08t01:30:00.000z", "2030-06-08 09:30:00 +08:00", "2030/6/8 9:30+0800",
		"2030.06.08 09:30 UTC+8", "2030-06-07T22:00-03:30", "2030-06-08 01:30 GMT", "2030-06-08 07:00+530",
	} {
		if got, err := yamlfile.Instant(text); err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

var mistakes = func() map[string]string {
	top := func(line string) string { return "name: s\n" + line + "\n" + oneItem }
	item := func(lines string) string { return "name: s\n" + oneItem + "  - sku: b\n    " + lines + "\n" }
	return map[string]string{
		"":                                       "1: the file is empty",
		"- a":                                    "1: the sale must be fields",
		"name: s\nitems:\n  sku: a":              "3: items must be a list",
		"name: s\nitems:\n  - a":                 "3: an item must be fields",
		"name: s\nitems:\n\t- sku: a":            "3: indent with spaces",
		"```yaml\n" + top(""):                    "1: remove the Markdown fence",
		"name:\u00a0s\n" + oneItem:               "1: this line has a non-breaking",
		"name:s\n" + oneItem:                     "1: put a space after the colon",
		top("hold：5m"):                           "2: this line has a full-width colon",
		top("hold: a: b"):                        "2: not valid YAML",
		"name: s\n# \xc4\xe3\n":                  "2: invalid trailing UTF-8 octet",
		oneItem:                                  "1: the sale has no name",
		"name: null\n" + oneItem:                 `1: name has no value; if you mean the text "null"`,
		"name: \"a\\tb\"\n" + oneItem:            `1: the sale's name "a\tb" contains a control character`,
		"name: !env NAME\n" + oneItem:            "1: name has the YAML tag",
		"name: {{ name }}\n" + oneItem:           "1: name must be a single value",
		top("") + "---\n" + top(""):              "6: a second document",
		top("name: t"):                           `2: the field "name" already stands on line 1`,
		top("price: 5"):                          `2: unknown field "price"; the sale has name, items`,
		top("perBuyer: 5"):                       `2: unknown field "perBuyer"; did you mean per_buyer?`,
		top("per_buyer:"):                        "2: per_buyer has no value",
		top("per_buyer: -1"):                     "2: per_buyer is -1",
		top("hold: 15"):                          `2: hold "15" has no unit`,
		top("hold: 2d"):                          `2: hold "2d" is not a duration`,
		top("hold: 1 5m"):                        `2: hold "1 5m" is not a duration`,
		top("hold: -5m"):                         "2: hold is -5m0s",
		top("durability: strong"):                `2: durability is "strong"`,
		top("shards: 65"):                        "2: shards is 65",
		top("shards: 4294967297"):                `2: shards "4294967297" is too large`,
		top("ends_at: 2030-06-18 20:00"):         `2: ends_at "2030-06-18 20:00" has no time zone`,
		top("ends_at: 2030-06-18"):               `2: ends_at "2030-06-18" needs a time of day`,
		top("ends_at: 06/07/2030 20:00Z"):        `2: ends_at "06/07/2030 20:00Z" is ambiguous`,
		top("ends_at: 2030-06-18 20:00 CST"):     `2: ends_at "2030-06-18 20:00 CST" must have`,
		top("ends_at: 2030-06-18 8:00 PM Z"):     `2: ends_at "2030-06-18 8:00 PM Z" must have`,
		top("ends_at: 2030-02-30T00:00Z"):        `2: ends_at "2030-02-30T00:00Z" is not a real date`,
		top("ends_at: 0001-01-01T00:00Z"):        `2: ends_at "0001-01-01T00:00Z" is before 1970`,
		top("ends_at: 1908000000"):               `2: ends_at "1908000000" is not a time`,
		top("<<: 5"):                             `2: "<<" must name`,
		"&a\n<<: *a\n" + top(""):                 `1: "<<" must name`,
		item("per_buyer: 1"):                     "5: an item has no stock",
		item("Stock: 1"):                         `6: unknown field "Stock"; did you mean stock?`,
		item("stock: 1\n    stock: 2"):           `7: the field "stock" already stands on line 6`,
		item("stock: 010"):                       `6: stock "010" has a leading zero`,
		item("stock: 1.5"):                       `6: stock "1.5" is not a whole number`,
		item("stock: 1.000"):                     `6: stock "1.000" is not a whole number`,
		item("stock: 1,000"):                     `6: stock "1,000" is not a whole number`,
		item("stock: 1e3"):                       `6: stock "1e3" is not a whole number`,
		item("stock: 0x10"):                      `6: stock "0x10" is not a whole number`,
		item("stock: -1"):                        "6: stock is -1",
		item("stock: 99999999999999999999"):      `6: stock "99999999999999999999" is too large`,
		item("stock: 1\n  - {sku: a, stock: 2}"): `7: sku "a" already stands on line 3`,

		top("hold: 5m\nmax_hold: 1m"):                                              "3: max_hold is 1m0s, which is less",
		top("durability: redis-only\nretain: 1h"):                                  "3: retain needs the durability committed",
		top("limits:\n  - name: a"):                                                "3: a limit has no max",
		top("limits:\n  - name: a\n    max: 0"):                                    "4: max is 0",
		top("limits:\n  - name: a\n    max: 1\n    calendar: year"):                `5: calendar is "year"`,
		top("limits:\n  - name: a\n    max: 1\n    calendar: day\n    zone: Mars"): `6: unknown time zone "Mars"`,
		top("limits:\n  - {name: a, max: 1}\n  - {name: a, max: 2}"):               `4: the name "a" stands twice`,
		top("limits:\n  - {name: a, max: 1, skus: []}"):                            "3: skus is empty",
		top("limits:\n  - {name: a, max: 1, skus: a}"):                             "3: skus must be a list",
		top("limits:\n  - {name: a, max: 1, skus: [“a”]}"):                         `3: sku "“a”" has curly quotes`,
		top("shards: 2\nlimits:\n  - {name: a, max: 1, by: card}"):                 `4: a limit by "card" cannot be exact`,
		item("stock: 1\n    uses:\n      - sku: a"):                                "8: an entry of uses has no quantity",
		item("stock: 1\n    uses:\n      - {sku: b, quantity: 1}"):                 `8: the item "b" uses itself`,
		item("stock: 1\n    uses:\n      - sku: a\n        quantity: 0"):           "9: the quantity that it uses is 0",
		item("stock: 1\n  - {sku: ‘c’, stock: 1}"):                                 `7: sku "‘c’" has curly quotes`,
		item("stock: 1\n  - {sku: c\u00a0, stock: 1}"):                             `7: sku "c\u00a0" has a space or an invisible character at its end`,
		item("stock: 1\n  - {sku: \u200bc, stock: 1}"):                             `7: sku "\u200bc" has a space or an invisible character at its start`,
		item("stock: 1\n  - {sku: 'c ', stock: 1}"):                                `7: sku "c " has a space`,

		top("durability: redis-only\nshards: 2"):                        "3: shards need a ledger",
		top("starts_at: 2030-06-18T20:00Z\nends_at: 2030-06-18T19:00Z"): "3: the window of the sale does not end after it starts",
	}
}()

func TestEachMistakeIsNamedOnItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range mistakes {
		for _, newline := range []string{"\n", "\r\n"} {
			_, err := read(strings.ReplaceAll(text, "\n", newline))
			if !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), "f.yaml:"+want) {
				t.Errorf("%q:\n got %v\nwant %s", text, err, want)
			}
		}
	}
}

func TestMistakesComeTogetherUpToALimit(t *testing.T) {
	t.Parallel()
	_, err := read("name: s\nitems:\n" + strings.Repeat("  - {sku: a, stock: x}\n", 100) + "hold: 5\n")
	found, ok := errors.AsType[*yamlfile.Error](err)
	if !ok || len(found.Mistakes) != yamlfile.MaxMistakes || found.Mistakes[0].Line != 3 || found.Mistakes[yamlfile.MaxMistakes-1].Line != 103 {
		t.Fatal(err)
	}
}

func manyItems(count int) string {
	var text strings.Builder
	text.WriteString("name: s\nitems:\n")
	for i := range count {
		fmt.Fprintf(&text, "  - sku: %06d\n    stock: 10\n    per_buyer: 1\n", i)
	}
	return text.String()
}

func TestTooManyItems(t *testing.T) {
	t.Parallel()
	if _, err := read(manyItems(50_001)); err == nil || !strings.Contains(err.Error(), "the number of items is 50001") {
		t.Fatal(err)
	}
}

func TestExamplesAreValid(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("../../../examples/sales/*.yaml")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = read(string(text))
		}
		if err != nil {
			t.Error(path, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(whole)
	f.Add(shop)
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := read(text)
		if err == nil {
			if err := spec.Validate(); err != nil {
				t.Fatal(err)
			}
			return
		}
		found, ok := errors.AsType[*yamlfile.Error](err)
		if !ok {
			t.Fatal(err)
		}
		for _, m := range found.Mistakes {
			if m.Text == "" || m.Line < 1 || strings.ContainsFunc(m.Text, func(r rune) bool { return r < ' ' }) {
				t.Fatalf("%q", m.Text)
			}
		}
	})
}

func FuzzValues(f *testing.F) {
	for _, text := range []string{"10", "-0", "010", "1h 30m", "2030-06-18T20:00:00+08:00", "2030/6/8 9:30 UTC-3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := yamlfile.WholeNumber(text); err == nil && fmt.Sprint(n) != text && text != "-0" {
			t.Fatalf("read as %d", n)
		}
		got, err := yamlfile.Instant(text)
		if strict, strictErr := time.Parse(time.RFC3339, text); err == nil && strictErr == nil && !got.Equal(strict) {
			t.Fatalf("read as %v", got)
		}
		length, err := yamlfile.Duration(text)
		if strict, strictErr := time.ParseDuration(text); strictErr == nil && (err != nil || length != strict) {
			t.Fatalf("read as %v, %v", length, err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{5_000, 50_000} {
		text := manyItems(count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if _, err := read(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
