package source_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/script/internal/source"
)

func parse(text string) (source.Header, *source.Error) {
	file, fault := source.Read([]byte(text))
	if fault != nil {
		return source.Header{}, fault
	}
	return file.Header()
}

const fullHeader = `-- Takes stock.
-- @key stock  units left
-- @key others...
-- @arg quantity integer  how many
-- @arg note?
-- @code 1 ok
-- @refusal sold_out
-- @return anything, for LDoc
-- @rollback off
-- @idempotent
`

func TestHeaderAsPeopleWriteIt(t *testing.T) {
	want := source.Header{
		Keys:   []source.Param{{Name: "stock", Type: source.Text}, {Name: "others", Type: source.Text, Repeated: true}},
		Args:   []source.Param{{Name: "quantity", Type: source.Integer}, {Name: "note", Type: source.Text, Optional: true}},
		Codes:  []source.Code{{Value: "1", Name: "ok"}, {Value: "sold_out", Name: "sold_out", Refusal: true}},
		Tagged: true, NoRollback: true, Idempotent: true,
	}
	for name, text := range map[string]string{
		"plain":        fullHeader,
		"after code":   fullHeader + "local a\n-- @readonly",
		"Windows":      "\ufeff" + strings.ReplaceAll(fullHeader, "\n", "\r\n"),
		"UTF-16":       "\xff\xfe" + strings.Join(strings.Split(fullHeader, ""), "\x00") + "\x00",
		"shebang":      "#!lua\n\n" + fullHeader,
		"three dashes": strings.ReplaceAll(fullHeader, "-- ", "---"),
		"block":        "--[[" + strings.TrimSpace(strings.ReplaceAll(fullHeader, "--", "")) + "]]",
		"hard spaces":  strings.ReplaceAll(fullHeader, " ", "\u00a0"),
	} {
		if got, fault := parse(text); fault != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, fault)
		}
	}
}

func TestFaultyHeaders(t *testing.T) {
	for text, want := range map[string]string{
		"-- @key":                              `1: "" is not a name`,
		"-- @key a\n-- @key a":                 "2: a is declared twice",
		"-- @arg a?\n-- @arg b":                "2: b is required",
		"-- @arg a...\n-- @arg b?":             "2: b follows a...",
		"--[[\n@arg a\n@rolback off\n]]":       "3: the header has no tag @rolback",
		"-- @rollback no":                      `1: @rollback cannot be "no"`,
		"-- @idempotent false":                 "1: @idempotent takes nothing",
		"-- @code 1":                           "1: the code 1 needs a name",
		"-- @code 1.5 half":                    `1: the code "1.5"`,
		"-- @code 1 a\n-- @refusal 1 b":        "2: the code 1 is declared twice",
		strings.Repeat("-- @readonly\n", 1001): "1001: the header has more than",
	} {
		if _, fault := parse(text); fault == nil || !strings.HasPrefix(fault.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, fault, want)
		}
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(fullHeader)
	f.Add("#!lua flags=no-writes\n--[==[ @key a ]==] return 'a\\'' .. [[b]]")
	f.Fuzz(func(t *testing.T, text string) {
		file, fault := source.Read([]byte(text))
		if fault != nil {
			return
		}
		end := 0
		for token := range file.Tokens() {
			if token.Text == "" || strings.TrimSpace(file.Body[end:token.Offset]) != "" || token.Line != 1+strings.Count(file.Body[:token.Offset], "\n") {
				t.Fatalf("token %+v after offset %d", token, end)
			}
			end = token.Offset + len(token.Text)
		}
		header, fault := file.Header()
		if fault != nil && (fault.Line < 1 || fault.Line > 1+strings.Count(file.Body, "\n") || fault.Fix == "") {
			t.Fatal(fault)
		}
		// Codes are written into Lua source.
		for _, code := range header.Codes {
			if code.Value == "" || strings.ContainsAny(code.Value, "\"\\\n[] ") {
				t.Fatalf("code %q", code.Value)
			}
		}
	})
}
