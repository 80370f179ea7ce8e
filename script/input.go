package script

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script/internal/source"
)

// The limits of one call.
const (
	maxValues = 1_000_000
	maxBytes  = 256 << 20
)

// maxExact is the largest integer up to which Lua's numbers have no gaps.
const maxExact = 1 << 53

// encode turns arguments into the strings that the script sees.
func (s *Script) encode(args []any) ([]string, error) {
	texts := make([]string, 0, len(args))
	for _, arg := range args {
		var err error
		if texts, err = s.appendArg(texts, arg); err != nil {
			return nil, s.badArg(len(texts), err)
		}
	}
	return texts, nil
}

func (s *Script) appendArg(texts []string, arg any) ([]string, error) {
	switch value := arg.(type) {
	case string:
		return append(texts, value), nil
	case []byte:
		return append(texts, string(value)), nil
	}
	if s.argAt(len(texts)).Type == source.JSON {
		text, err := json.Marshal(arg)
		if err != nil {
			return texts, fmt.Errorf("cannot be JSON: %w", err)
		}
		return append(texts, string(text)), nil
	}

	value := reflect.ValueOf(arg)
	if arg == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return texts, errors.New("is nil")
	}
	switch typed := arg.(type) {
	case time.Duration, time.Time:
		return texts, fmt.Errorf("is a %T, which has no one unit in Redis; pass a number, such as milliseconds", arg)
	case encoding.BinaryMarshaler:
		text, err := typed.MarshalBinary()
		if err != nil {
			return texts, fmt.Errorf("cannot be marshalled: %w", err)
		}
		return append(texts, string(text)), nil
	}
	switch {
	case value.Kind() == reflect.String:
		return append(texts, value.String()), nil
	case value.Kind() == reflect.Bool && value.Bool():
		return append(texts, "1"), nil
	case value.Kind() == reflect.Bool:
		return append(texts, "0"), nil
	case value.CanInt():
		return append(texts, strconv.FormatInt(value.Int(), 10)), nil
	case value.CanUint():
		return append(texts, strconv.FormatUint(value.Uint(), 10)), nil
	case value.CanFloat():
		return append(texts, strconv.FormatFloat(value.Float(), 'f', -1, value.Type().Bits())), nil
	case value.Kind() != reflect.Slice:
		return texts, fmt.Errorf("is a %T; declare it as json in the header, or pass a string", arg)
	case value.Type().Elem().Kind() == reflect.Uint8:
		return append(texts, string(value.Bytes())), nil
	}
	for i := range value.Len() {
		var err error
		if texts, err = s.appendArg(texts, value.Index(i).Interface()); err != nil {
			return texts, err
		}
	}
	return texts, nil
}

func (s *Script) argAt(index int) source.Param { return paramAt(s.header.Args, index) }

// paramAt returns the declaration of a key or an argument, which is empty if there is none.
func paramAt(declared []source.Param, index int) source.Param {
	if index < len(declared) || len(declared) > 0 && declared[len(declared)-1].Repeated {
		return declared[min(index, len(declared)-1)]
	}
	return source.Param{}
}

// badArg does not quote the value, which may be a secret.
func (s *Script) badArg(index int, reason error) error {
	label := fmt.Sprintf("ARGV[%d]", index+1)
	if name := s.argAt(index).Name; name != "" {
		label += " (" + name + ")"
	}
	return engine.Invalidf("%s: %s %w", s.file, label, reason)
}

// checkInput holds a call against the header and the limits, and returns its
// share of a pipeline.
func (s *Script) checkInput(req *request) (weight int, err error) {
	values, size := len(req.keys)+len(req.args), 0
	for _, key := range req.keys {
		size += len(key)
	}
	for _, arg := range req.args {
		size += len(arg)
	}
	if values > maxValues || size > maxBytes {
		return 0, engine.Invalidf("%s: the call has %d keys and arguments in %d bytes; the limits are %d and 256 MiB", s.file, values, size, maxValues)
	}
	if s.header.DeclaresInput() {
		if err := s.checkCount("key", s.header.Keys, len(req.keys)); err != nil {
			return 0, err
		}
		if err := s.checkCount("argument", s.header.Args, len(req.args)); err != nil {
			return 0, err
		}
		for i, arg := range req.args {
			if err := checkType(s.argAt(i).Type, arg); err != nil {
				return 0, s.badArg(i, err)
			}
		}
	}
	return 1 + values/16 + size/4096, nil
}

func (s *Script) checkCount(noun string, declared []source.Param, given int) error {
	least, most := source.Bounds(declared)
	if given >= least && (most < 0 || given <= most) {
		return nil
	}
	wanted := strconv.Itoa(least)
	if most < 0 {
		wanted = "at least " + wanted
	} else if most > least {
		wanted += " to " + strconv.Itoa(most)
	}
	if max(least, most) != 1 {
		noun += "s"
	}
	if len(declared) > 0 {
		names := make([]string, len(declared))
		for i, param := range declared {
			names[i] = param.Name
		}
		noun += " (" + strings.Join(names, ", ") + ")"
	}
	return engine.Invalidf("%s takes %s %s, and got %d", s.file, wanted, noun, given)
}

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func checkType(kind source.Type, text string) error {
	switch kind {
	case source.Integer:
		// Redis takes only the plainest spelling: not +1, 01 or -0.
		var plain [20]byte
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil || string(strconv.AppendInt(plain[:0], number, 10)) != text {
			return errors.New("must be an integer, such as 12 or -3")
		}
		if number > maxExact || number < -maxExact {
			return errors.New("is beyond 2^53, where Lua's numbers are not exact; declare it as a string")
		}
	case source.Number:
		if number, _ := strconv.ParseFloat(text, 64); !decimal.MatchString(text) || math.IsInf(number, 0) {
			return errors.New("must be a finite number, such as 12 or 0.5")
		}
	case source.JSON:
		if !json.Valid([]byte(text)) {
			return errors.New("must be JSON")
		}
	case source.Text:
	}
	return nil
}

func (s *Script) checkSlots(keys []string) error {
	if len(keys) < 2 || !s.runner.engine.Slotted() {
		return nil
	}
	slot := engine.Slot(keys[0])
	for _, key := range keys[1:] {
		if engine.Slot(key) != slot {
			tag := sharedTag(keys[0], key)
			return engine.Invalidf("%s: the keys %q and %q are in different hash slots; give all its keys one hash tag, such as %q and %q",
				s.file, keys[0], key, withTag(keys[0], tag), withTag(key, tag))
		}
	}
	return nil
}

var braces = strings.NewReplacer("{", "", "}", "")

// sharedTag picks the last part that two keys share, which is usually an id.
func sharedTag(a, b string) string {
	tag := "tag"
	for part := range strings.SplitSeq(braces.Replace(a), ":") {
		if part != "" && strings.Contains(":"+braces.Replace(b)+":", ":"+part+":") {
			tag = part
		}
	}
	return tag
}

func withTag(key, tag string) string {
	key = braces.Replace(key)
	if before, after, found := strings.Cut(":"+key+":", ":"+tag+":"); found {
		tagged := before + ":{" + tag + "}:" + after
		return tagged[1 : len(tagged)-1]
	}
	return "{" + tag + "}:" + key
}
