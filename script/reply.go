package script

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Reply is what a script returned. Redis cuts the fraction off a Lua number, and
// ends an array at its first nil.
type Reply struct {
	value any
	code  string
}

// Code returns the name that the header gives to the reply, or to its first element. It is "" if there is none.
func (r Reply) Code() string { return r.code }

// IsNil reports whether the script returned nil, false or nothing.
func (r Reply) IsNil() bool { return r.value == nil }

// Int returns an integer, or a string that spells one.
func (r Reply) Int() (int64, error) {
	if number, ok := r.value.(int64); ok {
		return number, nil
	}
	return As[int64](r, nil)
}

// Text returns a string, or a number's digits.
func (r Reply) Text() (string, error) { return As[string](r, nil) }

// As decodes the result of Run as Reply.Decode does, and passes an error on:
//
//	left, err := script.As[int](deduct.Run(ctx, keys, 2))
func As[T any](reply Reply, err error) (T, error) {
	var value T
	if err == nil {
		err = reply.Decode(&value)
	}
	return value, err
}

// codeValue spells the reply as a header would. It must agree with lua/run.lua.
func (r Reply) codeValue() string {
	value := r.value
	if list, ok := value.([]any); ok {
		if value = nil; len(list) > 0 {
			value = list[0]
		}
	}
	switch value {
	case nil, false:
		return "nil"
	case true:
		return "1"
	}
	text, _ := scalarText(value)
	return text
}

func scalarText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	case *big.Int:
		return value.String(), true
	}
	return "", false
}

// String spells the reply on one line that is safe to print, such as [1, "ok", nil].
func (r Reply) String() string {
	var parts []string
	switch value := r.value.(type) {
	case nil:
		return "nil"
	case string:
		return strconv.Quote(value)
	case error:
		return "error " + strconv.Quote(value.Error())
	case []any:
		for _, element := range value {
			parts = append(parts, Reply{value: element}.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[any]any:
		for key, element := range value {
			parts = append(parts, Reply{value: key}.String()+": "+Reply{value: element}.String())
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(r.value)
}

// MarshalJSON gives an error inside the reply as {"error": text}.
func (r Reply) MarshalJSON() ([]byte, error) { return json.Marshal(jsonValue(r.value)) }

func jsonValue(value any) any {
	switch value := value.(type) {
	case error:
		return map[string]string{"error": value.Error()}
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return fmt.Sprint(value)
		}
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = jsonValue(element)
		}
		return list
	case map[any]any:
		object := make(map[string]any, len(value))
		for key, element := range value {
			object[fmt.Sprint(key)] = jsonValue(element)
		}
		return object
	}
	return value
}
