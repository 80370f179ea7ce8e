package yamlfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Field is a key of a mapping that fills in a T.
type Field[T any] struct {
	name             string
	required, secret bool
	set              func(target *T, text string) error // nil for a nested field
}

// Value is a field with a single value, which parse reads into its place.
func Value[T, V any](name string, parse func(string) (V, error), place func(*T) *V) Field[T] {
	return Field[T]{name: name, set: func(target *T, text string) (err error) {
		*place(target), err = parse(text)
		return err
	}}
}

// Nested is a field that ReadMapping leaves for its caller to read.
func Nested[T any](name string) Field[T] { return Field[T]{name: name} }

// Required makes it a mistake to leave the field out.
func (f Field[T]) Required() Field[T] {
	f.required = true
	return f
}

// Secret keeps the field's value out of messages.
func (f Field[T]) Secret() Field[T] {
	f.secret = true
	return f
}

// ReadMapping fills in target, and returns the values of the nested fields by name.
// With validate, which may be nil, it checks target after each field, and so
// learns which line a complaint is about.
func ReadMapping[T any](r *Reader, node *yaml.Node, what string, fields []Field[T], target *T, validate func(T) error) (nested map[string]*yaml.Node) {
	if resolved(node).Kind != yaml.MappingNode {
		r.Mistake(node.Line, `%s must be fields such as "%s: ...", with a space after each colon`, what, fields[0].name)
		return nil
	}
	given := r.entries(resolved(node))
	known := make([]string, len(fields))
	for i, f := range fields {
		known[i] = f.name
	}
	meant := r.refuseUnknown(given, what, known)

	nested = map[string]*yaml.Node{}
	for _, f := range fields {
		e, found := given[f.name]
		switch {
		case !found && f.required && !meant[f.name]:
			r.Mistake(node.Line, "%s has no %s", what, f.name)
		case !found, !r.hasValue(f.name, e):
		case f.set == nil:
			nested[f.name] = e.value
		case r.isSingle(f.name, e):
			f.read(r, e, target, validate)
		}
	}
	return nested
}

func (f Field[T]) read(r *Reader, e entry, target *T, validate func(T) error) {
	changed := *target
	switch err := f.set(&changed, e.value.Value); {
	case err != nil && f.secret:
		r.Mistake(e.line, "%s %v", f.name, err)
	case err != nil:
		r.Mistake(e.line, "%s %.60q %v", f.name, e.value.Value, err)
	case validate == nil || r.Check(e.line, validate(changed)):
		*target = changed
	}
}

func (r *Reader) hasValue(name string, e entry) bool {
	switch {
	case isNull(e.value) && e.value.Value != "":
		r.Mistake(e.line, "%s has no value; if you mean the text %q, put it in quotes", name, e.value.Value)
	case isNull(e.value) || e.value.Kind == yaml.ScalarNode && e.value.Value == "":
		r.Mistake(e.line, "%s has no value", name)
	default:
		return true
	}
	return false
}

func (r *Reader) isSingle(name string, e entry) bool {
	switch {
	case e.value.Kind != yaml.ScalarNode:
		r.Mistake(e.line, "%s must be a single value; put it in quotes if it starts with [ or {", name)
	case e.value.Style&yaml.TaggedStyle != 0 && e.value.ShortTag() != "!!str":
		r.Mistake(e.line, "%s has the YAML tag %.40q; remove it, or put the whole value in quotes", name, e.value.Tag)
	default:
		return true
	}
	return false
}

// Check notes a feature's complaint, without the place and kind that a Mistake
// gives anyway. It reports whether err is nil.
func (r *Reader) Check(line int, err error) bool {
	if err != nil {
		_, cause, found := strings.Cut(err.Error(), engine.ErrInvalid.Error()+": ")
		if !found {
			cause = err.Error()
		}
		r.Mistake(line, "%.300s", cause)
	}
	return err == nil
}

// List returns the entries of a nested field, which may be nil. For the message,
// start is how an entry begins.
func (r *Reader) List(node *yaml.Node, name, start string) []*yaml.Node {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		r.Mistake(node.Line, `%s must be a list, whose entries each start with "- %s"`, name, start)
		return nil
	}
	return node.Content
}

// Text returns an entry of a list of single values.
func (r *Reader) Text(node *yaml.Node, what string) (text string, ok bool) {
	e := entry{node.Line, resolved(node)}
	return e.value.Value, r.hasValue(what, e) && r.isSingle(what, e)
}

// Named is an entry of a mapping whose keys the file's author chooses.
type Named struct {
	Name  string
	Line  int
	Value *yaml.Node
}

// Names returns the entries of such a nested field, which may be nil, in the file's order.
func (r *Reader) Names(node *yaml.Node, name string) (named []Named) {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.Mistake(node.Line, `%s must be entries such as "name: ...", with a space after each colon`, name)
		return nil
	}
	entries := r.entries(node)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if e := entries[key]; r.hasValue(key, e) {
			named = append(named, Named{Name: key, Line: e.line, Value: e.value})
		}
	}
	slices.SortStableFunc(named, func(a, b Named) int { return cmp.Compare(a.Line, b.Line) })
	return named
}
