package script_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
)

func TestAFolderIsServedByNameFromJSON(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	runner, err := script.New(newClient(t, rdb), script.Config{Files: folder(
		"bare.LUA", "return ARGV",
		"shop/typed.lua", `-- @key stock
			-- @arg quantity integer
			-- @arg meta json
			-- @arg note? string
			-- @arg prices... number
			-- @refusal 0 nothing_asked
			return ARGV`,
	)})
	if err != nil {
		t.Fatal(err)
	}
	const stock = `{"stock": "s"}`
	for _, c := range []struct{ name, keys, args, want string }{
		{"bare", ``, `null`, `[]`},
		{"bare", `["k"]`, `["a\n", 12345678901234567890, true]`, `["a\n", "12345678901234567890", "1"]`},
		{"bare", ``, `[null]`, `invalid: argument 1 must be a string, a number or a boolean`},
		{"bare", ``, `{"a": 1}`, `invalid: declares no argument "a"`},
		{"bare", ``, `"a"`, `invalid: must be a JSON array or object`},
		{"shop/typed", stock, `{"meta": "m", "quantity": 2, "note": null, "prices": []}`, `["2", "\"m\""]`},
		{"shop/typed", stock, `{"quantity": 2, "meta": [1], "note": "n", "prices": [0.10, 3]}`, `["2", "[1]", "n", "0.10", "3"]`},
		{"shop/typed", `["s"]`, `[2, null]`, `["2", "null"]`},
		{"shop/typed", stock, `[0, {}]`, `nothing_asked: refused`},
		{"shop/typed", stock, `["2", {}]`, `invalid: quantity must be a JSON number`},
		{"shop/typed", stock, `[2.5, {}]`, `invalid: must be an integer`},
		{"shop/typed", `[7]`, `[2, {}]`, `invalid: key stock must be a JSON string`},
		{"shop/typed", stock, `{"quantity": 2}`, `invalid: meta is missing`},
		{"shop/typed", stock, `{"quantity": 2, "meta": 1, "prices": [1]}`, `invalid: prices needs note`},
		{"shop/typed", stock, `{"quantity": 2, "meta": 1, "note": "", "prices": 1}`, `invalid: prices must be an array`},
	} {
		s, err := runner.Script(c.name)
		if err != nil {
			t.Fatal(err)
		}
		reply, err := s.RunJSON(t.Context(), json.RawMessage(c.keys), json.RawMessage(c.args))
		code, text, _ := strings.Cut(c.want, ": ")
		if err == nil && reply.String() != c.want || err != nil && (stockade.Code(err) != code || !strings.Contains(err.Error(), text)) {
			t.Errorf("%s %s: got %s, %v; want %s", c.name, c.args, reply, err, c.want)
		}
	}
	if _, err := runner.Script("../typed"); !errors.Is(err, stockade.ErrNotFound) {
		t.Error(err)
	}

	typed := runner.Scripts()[1]
	signature, err := json.Marshal(typed.Signature())
	const want = `{"keys":[{"name":"stock","type":"string"}],"args":[{"name":"quantity","type":"integer"},{"name":"meta","type":"json"},` +
		`{"name":"note","type":"string","optional":true},{"name":"prices","type":"number","repeated":true}],` +
		`"codes":[],"refusals":["nothing_asked"],"repeatable":false}`
	if typed.Name() != "shop/typed" || string(signature) != want {
		t.Errorf("%s has the signature %s, %v", typed.Name(), signature, err)
	}
}
