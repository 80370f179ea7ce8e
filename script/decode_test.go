package script

import (
	"encoding/json"
	"errors"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"
)

type receipt struct {
	Code  string
	Left  int
	Notes []string
	Next  *int64
}

func TestDecode(t *testing.T) {
	for _, c := range []struct{ reply, want any }{
		{int64(7), 7},
		{"-7", int8(-7)},
		{int64(7), "7"},
		{"0.1", 0.1},
		{"inf", math.Inf(1)},
		{2.0, uint(2)},
		{"a", []byte("a")},
		{int64(1), true},
		{nil, false},
		{nil, (*int)(nil)},
		{"4", new(4)},
		{[]any{int64(1), "2", nil}, []*int{new(1), new(2), nil}},
		{[]any{"ok", int64(3), []any{"a"}}, receipt{Code: "ok", Left: 3, Notes: []string{"a"}}},
		{`{"Code":"ok","Left":3}`, receipt{Code: "ok", Left: 3}},
		{"{}", []int{}},
		{[]any{"a", "1"}, map[string]int{"a": 1}},
		{map[any]any{"a": 1.5}, map[string]float64{"a": 1.5}},
		{"127.0.0.1", netip.MustParseAddr("127.0.0.1")},
	} {
		target := reflect.New(reflect.TypeOf(c.want))
		if err := (Reply{value: c.reply}).Decode(target.Interface()); err != nil || !reflect.DeepEqual(target.Elem().Interface(), c.want) {
			t.Errorf("%#v: got %#v, %v; want %#v", c.reply, target.Elem(), err, c.want)
		}
	}
}

func TestDecodeNeverGuesses(t *testing.T) {
	for _, c := range []struct{ reply, target any }{
		{nil, new(int)},
		{nil, new(string)},
		{"1.5", new(int)},
		{int64(300), new(int8)},
		{int64(-1), new(uint)},
		{int64(-1), new(bool)},
		{int64(5), new(time.Duration)},
		{[]any{int64(1)}, new(int)},
		{[]any{"ok"}, new(receipt)},
		{[]any{"ok", "1", nil, nil, nil}, new(receipt)},
		{[]any{"a"}, new(map[string]string)},
		{[]any{[]any{}, "a"}, new(map[any]string)},
		{[]any{errors.New("ERR inside")}, new([]string)},
		{int64(1), 0},
		{int64(1), nil},
	} {
		if err := (Reply{value: c.reply}).Decode(c.target); !errors.Is(err, ErrDecode) {
			t.Errorf("%#v into %T gave %v", c.reply, c.target, err)
		}
	}
}

// fuzzReply builds a value such as go-redis gives, and returns the words left over.
func fuzzReply(words []string) (any, []string) {
	if len(words) == 0 || words[0] == "" {
		return nil, words[min(1, len(words)):]
	}
	word, words := words[0], words[1:]
	switch word[0] {
	case ':':
		return int64(len(word)-3) << (word[len(word)-1] % 64), words
	case ',':
		return float64(len(word)-2) / float64(word[len(word)-1]%8), words
	case '#':
		return len(word) > 1, words
	case '!':
		return errors.New(word), words
	case '*':
		list := make([]any, min(len(word)-1, len(words)))
		for i := range list {
			list[i], words = fuzzReply(words)
		}
		return list, words
	case '%':
		value, words := fuzzReply(words)
		return map[any]any{word: value}, words
	}
	return word, words
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"12", "*abcd ok :1 *a x 5", `{"Left":1}`, "%a ,8", "*ab !e #"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Split(text, " ")
		value, _ := fuzzReply(words[:min(len(words), 100)])
		reply := Reply{value: value}
		for _, target := range []any{
			new(int8), new(uint64), new(float32), new(string), new(bool), new([]byte), new(*receipt), new([][]int),
			new(map[string]receipt), new(map[any]any), new(time.Time), new(error), new([2]int), new(chan int),
		} {
			if err := reply.Decode(target); err != nil && !errors.Is(err, ErrDecode) {
				t.Fatalf("%s into %T: %v", reply, target, err)
			}
		}
		if _, err := json.Marshal(reply); err != nil || strings.ContainsFunc(reply.String(), unicode.IsControl) {
			t.Fatalf("%q: %v", reply, err)
		}
		_ = reply.codeValue()
	})
}
