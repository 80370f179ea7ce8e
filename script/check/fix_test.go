package check_test

import (
	"cmp"
	"testing"

	"github.com/stockade-go/stockade/script/check"
)

func TestFix(t *testing.T) {
	// An empty result means that the text is left alone.
	for pasted, want := range map[string]string{
		"– it’s a “note” – really\nreturn 1":        "-- it’s a “note” – really\nreturn 1",
		"— @key stock\nreturn 1":                    "-- @key stock\nreturn 1",
		"–[[ it’s\n“long” ]] return ‘a’":            "--[[ it’s\n“long” ]] return 'a'",
		"local stock = 1\n– stock is low\nreturn 1": "local stock = 1\n-- stock is low\nreturn 1",
		"local a = 1 – the count\nreturn a":         "local a = 1 -- the count\nreturn a",
		"local a = 1 – 库存\nreturn a":                "local a = 1 -- 库存\nreturn a",
		"local a = 1\nreturn 2 – a – what’s left":   "local a = 1\nreturn 2 - a -- what’s left",
		"return –1":      "return -1",
		"return {\n–1 }": "return {\n-1 }",
		"return 2 − 1, 3 – tonumber(ARGV[1])":           "return 2 - 1, 3 - tonumber(ARGV[1])",
		"return redis.call（‘GET’，\u00a0KEYS[1]\u200b）":  "return redis.call('GET', KEYS[1])",
		"return “it’s – fine”, ‘it’s’, ‘’":              `return "it’s – fine", 'it’s', ''`,
		"return redis.call('GET’, KEYS[1])":             "return redis.call('GET', KEYS[1])",
		"\ufeff– note\r\nreturn ‘a’\r\n":                "\ufeff-- note\r\nreturn 'a'\r\n",
		"return 'it’s – “fine”' -- and – this’s “fine”": "",
		"return 0 – 1 means sold out":                   "",
		"local stock = KEYS[1] – stock":                 "",
		"local a = 1\nlocal b = 2\n– a":                 "",
	} {
		if got, _ := check.Fix("a.lua", []byte(pasted)); string(got) != cmp.Or(want, pasted) {
			t.Errorf("%q\ngot  %q\nwant %q", pasted, got, want)
		}
	}
}
