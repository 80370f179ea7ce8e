package script

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// ErrDecode means that a reply does not fit a Go type. The script has run.
var ErrDecode = engine.NewError(nil, "bad_reply", "cannot decode the reply")

// Decode stores the reply in what target points to.
//
//   - Strings, []byte, integers and floats take a number or a string. Nothing is rounded or cut.
//   - A bool takes 1 and 0, and nil as false, since that is how Redis sends Lua's false.
//   - Pointers, slices and maps take nil. For other types it is an error.
//   - A slice takes an array, and a struct takes one into its exported fields, in order.
//   - A map takes an array of keys and values, as HGETALL gives.
//   - A slice, struct or map takes a string as JSON, as cjson.encode gives.
//   - An encoding.TextUnmarshaler takes a string, and a Reply or an any takes everything.
func (r Reply) Decode(target any) error {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return fmt.Errorf("%w: the target is a %T and not a pointer to a value", ErrDecode, target)
	}
	if err := decode(r.value, pointer.Elem()); err != nil {
		return fmt.Errorf("%w: %w", ErrDecode, err)
	}
	return nil
}

// Scan decodes the elements of an array into targets, in order. Elements that
// are missing count as nil, and those left over are ignored.
func (r Reply) Scan(targets ...any) error {
	list, ok := r.value.([]any)
	if !ok {
		return fmt.Errorf("%w: %s is not an array", ErrDecode, brief(r.value))
	}
	for i, target := range targets {
		if err := (Reply{value: elementAt(list, i)}).Decode(target); err != nil {
			return fmt.Errorf("element %d: %w", i+1, err)
		}
	}
	return nil
}

func elementAt(list []any, index int) any {
	if index < len(list) {
		return list[index]
	}
	return nil
}

func brief(value any) string { return fmt.Sprintf("%.80s", Reply{value: value}.String()) }

func mismatch(value any, target reflect.Value) error {
	return fmt.Errorf("%s does not fit %s", brief(value), target.Type())
}

func decode(value any, target reflect.Value) error {
	text, scalar := scalarText(value)
	switch typed := target.Addr().Interface().(type) {
	case *Reply:
		*typed = Reply{value: value}
		return nil
	case *any:
		*typed = value
		return nil
	case *time.Duration:
		return errors.New("a time.Duration would take the number as nanoseconds; decode an integer")
	case encoding.TextUnmarshaler:
		if scalar {
			return typed.UnmarshalText([]byte(text))
		}
	}

	kind := target.Kind()
	switch {
	case value == nil && (kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Bool):
		target.SetZero()
		return nil
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return decode(value, target.Elem())
	case scalar:
		return decodeText(value, text, target)
	}
	switch value := value.(type) {
	case bool:
		if kind == reflect.Bool {
			target.SetBool(value)
			return nil
		}
	case []any:
		return decodeList(value, target)
	case map[any]any:
		if kind == reflect.Map {
			pairs := make([]any, 0, 2*len(value))
			for key, element := range value {
				pairs = append(pairs, key, element)
			}
			return decodeList(pairs, target)
		}
	}
	return mismatch(value, target)
}

func decodeText(value any, text string, target reflect.Value) error {
	var err error
	switch kind := target.Kind(); {
	case kind == reflect.String:
		target.SetString(text)
	case kind == reflect.Slice && target.Type().Elem().Kind() == reflect.Uint8:
		target.SetBytes([]byte(text))
	case kind == reflect.Bool:
		var truth bool
		truth, err = strconv.ParseBool(text)
		target.SetBool(truth)
	case target.CanInt():
		var number int64
		number, err = strconv.ParseInt(text, 10, target.Type().Bits())
		target.SetInt(number)
	case target.CanUint():
		var number uint64
		number, err = strconv.ParseUint(text, 10, target.Type().Bits())
		target.SetUint(number)
	case target.CanFloat():
		var number float64
		number, err = strconv.ParseFloat(text, target.Type().Bits())
		target.SetFloat(number)
	case kind == reflect.Slice && strings.TrimSpace(text) == "{}":
		target.Set(reflect.MakeSlice(target.Type(), 0, 0)) // cjson's spelling of an empty array
	case kind == reflect.Slice || kind == reflect.Struct || kind == reflect.Map:
		if err := json.Unmarshal([]byte(text), target.Addr().Interface()); err != nil {
			return fmt.Errorf("%w as JSON: %w", mismatch(value, target), err)
		}
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		target.SetZero()
		return mismatch(value, target)
	}
	return nil
}

func decodeList(list []any, target reflect.Value) error {
	var places []reflect.Value
	switch kind := target.Kind(); {
	case kind == reflect.Slice:
		target.Set(reflect.MakeSlice(target.Type(), len(list), len(list)))
		for i := range list {
			places = append(places, target.Index(i))
		}
	case kind == reflect.Struct:
		for field, place := range target.Fields() {
			if field.IsExported() {
				places = append(places, place)
			}
		}
		if len(list) > len(places) {
			return fmt.Errorf("%w, which has %d exported fields", mismatch(list, target), len(places))
		}
	case kind == reflect.Map && len(list)%2 == 0:
		return decodePairs(list, target)
	default:
		return mismatch(list, target)
	}
	for i, place := range places {
		if err := decode(elementAt(list, i), place); err != nil {
			return fmt.Errorf("element %d: %w", i+1, err)
		}
	}
	return nil
}

func decodePairs(pairs []any, target reflect.Value) error {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(pairs)/2))
	for i := 0; i < len(pairs); i += 2 {
		key, element := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		if err := errors.Join(decode(pairs[i], key), decode(pairs[i+1], element)); err != nil {
			return fmt.Errorf("pair %d: %w", i/2+1, err)
		}
		if !key.Comparable() {
			return mismatch(pairs, target)
		}
		target.SetMapIndex(key, element)
	}
	return nil
}
