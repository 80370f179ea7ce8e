package script

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script/internal/source"
)

// Signature is what a script's header declares.
type Signature struct {
	Keys []Param `json:"keys"`
	Args []Param `json:"args"`
	// Codes and Refusals are the names of its replies.
	Codes    []string `json:"codes"`
	Refusals []string `json:"refusals"`
	// Repeatable says that it is read-only or idempotent, so a call may be sent again.
	Repeatable bool `json:"repeatable"`
}

// Param is a key or an argument.
type Param struct {
	Name string `json:"name"`
	// Type is "string", "integer", "number" or "json".
	Type     string `json:"type"`
	Optional bool   `json:"optional,omitempty"`
	Repeated bool   `json:"repeated,omitempty"`
}

// Signature describes the script to its callers.
func (s *Script) Signature() Signature {
	describe := func(declared []source.Param) []Param {
		params := make([]Param, len(declared))
		for i, p := range declared {
			params[i] = Param{Name: p.Name, Type: string(p.Type), Optional: p.Optional, Repeated: p.Repeated}
		}
		return params
	}
	signature := Signature{
		Keys: describe(s.header.Keys), Args: describe(s.header.Args), Codes: []string{}, Refusals: []string{},
		Repeatable: s.header.ReadOnly || s.header.Idempotent,
	}
	for _, code := range s.header.Codes {
		if code.Refusal {
			signature.Refusals = append(signature.Refusals, code.Name)
		} else {
			signature.Codes = append(signature.Codes, code.Name)
		}
	}
	return signature
}

// RunJSON is Run for a call that arrives as JSON. Keys and args are each absent,
// an array in order, or an object by the header's names, in which a repeated one is an array.
//
// A value must have its declared JSON type. An undeclared argument may be a
// string, a number or a boolean. Numbers keep their digits.
func (s *Script) RunJSON(ctx context.Context, keys, args json.RawMessage) (Reply, error) {
	keyTexts, err := s.fromJSON("key", s.header.Keys, keys)
	if err != nil {
		return Reply{}, err
	}
	argTexts, err := s.fromJSON("argument", s.header.Args, args)
	if err != nil {
		return Reply{}, err
	}
	values := make([]any, len(argTexts))
	for i, text := range argTexts {
		values[i] = text
	}
	return s.Run(ctx, keyTexts, values...)
}

func (s *Script) fromJSON(noun string, declared []source.Param, data json.RawMessage) ([]string, error) {
	var (
		values []json.RawMessage
		named  map[string]json.RawMessage
	)
	if len(bytes.TrimSpace(data)) > 0 && json.Unmarshal(data, &values) != nil {
		if json.Unmarshal(data, &named) != nil {
			return nil, engine.Invalidf("%s: the %ss must be a JSON array or object", s.file, noun)
		}
		var err error
		if values, err = s.inOrder(noun, declared, named); err != nil {
			return nil, err
		}
	}
	texts := make([]string, len(values))
	for i, value := range values {
		param := paramAt(declared, i)
		var err error
		if texts[i], err = textOf(param.Type, value); err != nil && param.Name != "" {
			return nil, engine.Invalidf("%s: the %s %s %w", s.file, noun, param.Name, err)
		} else if err != nil {
			return nil, engine.Invalidf("%s: %s %d %w", s.file, noun, i+1, err)
		}
	}
	return texts, nil
}

// inOrder lays named values out as the script reads them. KEYS and ARGV can have no gaps.
func (s *Script) inOrder(noun string, declared []source.Param, named map[string]json.RawMessage) (values []json.RawMessage, err error) {
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !slices.ContainsFunc(declared, func(p source.Param) bool { return p.Name == name }) {
			return nil, engine.Invalidf("%s declares no %s %.60q", s.file, noun, name)
		}
	}
	var leftOut string
	for _, param := range declared {
		value, given := named[param.Name]
		mayBeAbsent := param.Optional || param.Repeated
		if !given || mayBeAbsent && string(value) == "null" {
			if !mayBeAbsent {
				return nil, engine.Invalidf("%s: the %s %s is missing", s.file, noun, param.Name)
			}
			leftOut = param.Name
			continue
		}
		elements := []json.RawMessage{value}
		if param.Repeated && json.Unmarshal(slices.Clone(value), &elements) != nil {
			return nil, engine.Invalidf("%s: the %s %s must be an array", s.file, noun, param.Name)
		}
		if leftOut != "" && len(elements) > 0 {
			return nil, engine.Invalidf("%s: the %s %s needs %s, which comes before it", s.file, noun, param.Name, leftOut)
		}
		values = append(values, elements...)
	}
	return values, nil
}

// textOf leaves the range of a number to checkType.
func textOf(kind source.Type, value json.RawMessage) (text string, err error) {
	isString, isNumber := value[0] == '"', value[0] == '-' || '0' <= value[0] && value[0] <= '9'
	undeclared := kind == ""
	switch {
	case kind == source.JSON, isNumber && kind != source.Text:
		return string(value), nil
	case isString && (undeclared || kind == source.Text):
		err = json.Unmarshal(value, &text)
		return text, err
	case undeclared && string(value) == "true":
		return "1", nil
	case undeclared && string(value) == "false":
		return "0", nil
	case undeclared:
		return "", errors.New("must be a string, a number or a boolean")
	case kind == source.Text:
		return "", errors.New("must be a JSON string")
	}
	return "", errors.New("must be a JSON number")
}
