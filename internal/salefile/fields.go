package salefile

import (
	"errors"
	"math"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/sale"
)

// field is a key of a mapping that fills in a T.
type field[T any] struct {
	name     string
	required bool
	set      func(target *T, text string) error // nil for a list
}

func into[T, V any](parse func(string) (V, error), place func(*T) *V) func(*T, string) error {
	return func(target *T, text string) (err error) {
		*place(target), err = parse(text)
		return err
	}
}

var saleFields = []field[sale.Spec]{
	{"name", true, into(asTyped[string], func(s *sale.Spec) *string { return &s.Name })},
	{"items", true, nil},
	{"per_buyer", false, into(WholeNumber, func(s *sale.Spec) *int64 { return &s.PerBuyer })},
	{"hold", false, into(duration, func(s *sale.Spec) *time.Duration { return &s.Hold })},
	{"starts_at", false, into(instant, func(s *sale.Spec) *time.Time { return &s.StartsAt })},
	{"ends_at", false, into(instant, func(s *sale.Spec) *time.Time { return &s.EndsAt })},
	{"durability", false, into(asTyped[sale.Durability], func(s *sale.Spec) *sale.Durability { return &s.Durability })},
	{"shards", false, into(smallNumber, func(s *sale.Spec) *int { return &s.Shards })},
	{"max_backlog", false, into(WholeNumber, func(s *sale.Spec) *int64 { return &s.MaxBacklog })},
}

var itemFields = []field[sale.ItemSpec]{
	{"sku", true, into(asTyped[string], func(i *sale.ItemSpec) *string { return &i.SKU })},
	{"stock", true, into(WholeNumber, func(i *sale.ItemSpec) *int64 { return &i.Stock })},
	{"per_buyer", false, into(WholeNumber, func(i *sale.ItemSpec) *int64 { return &i.PerBuyer })},
	{"starts_at", false, into(instant, func(i *sale.ItemSpec) *time.Time { return &i.StartsAt })},
	{"ends_at", false, into(instant, func(i *sale.ItemSpec) *time.Time { return &i.EndsAt })},
}

func asTyped[T ~string](text string) (T, error) { return T(text), nil }

func smallNumber(text string) (int, error) {
	n, err := WholeNumber(text)
	if n > math.MaxInt32 || n < math.MinInt32 {
		return 0, errTooLarge
	}
	return int(n), err
}

// placeholder stands for a name that is not read yet, so that the rest can be validated.
const placeholder = "?"

func (r *reader) sale(node *yaml.Node) sale.Spec {
	spec := sale.Spec{Name: placeholder, Items: []sale.ItemSpec{{SKU: placeholder}}}
	list := readMapping(r, node, "the sale", saleFields, &spec, sale.Spec.Validate)
	if list == nil {
		return spec
	}
	if list.Kind != yaml.SequenceNode {
		r.mistake(list.Line, `items must be a list, whose entries each start with "- sku: "`)
		return spec
	}

	spec.Items = make([]sale.ItemSpec, len(list.Content))
	lineOf := map[string]int{}
	for i, entry := range list.Content {
		item := sale.ItemSpec{SKU: placeholder}
		readMapping(r, entry, "an item", itemFields, &item, func(item sale.ItemSpec) error {
			return sale.Spec{Name: placeholder, Items: []sale.ItemSpec{item}}.Validate()
		})
		if first, repeated := lineOf[item.SKU]; repeated && item.SKU != placeholder {
			r.mistake(entry.Line, "sku %q already stands on line %d", item.SKU, first)
		} else {
			lineOf[item.SKU] = entry.Line
		}
		if spec.Items[i] = item; r.full() {
			break
		}
	}
	if err := spec.Validate(); err != nil && len(r.mistakes) == 0 {
		if inItem, ok := errors.AsType[*sale.ItemError](err); ok {
			list = list.Content[inItem.Index]
		}
		r.mistake(list.Line, "%s", cause(err))
	}
	return spec
}

// readMapping validates target after each field, and so learns which line a
// complaint is about. It returns the value of the field that is a list, if any.
func readMapping[T any](r *reader, node *yaml.Node, what string, fields []field[T], target *T, validate func(T) error) (list *yaml.Node) {
	if resolved(node).Kind != yaml.MappingNode {
		r.mistake(node.Line, `%s must be fields such as "%s: ...", with a space after each colon`, what, fields[0].name)
		return nil
	}
	given := r.entries(resolved(node))
	known := make([]string, len(fields))
	for i, f := range fields {
		known[i] = f.name
	}
	meant := r.refuseUnknown(given, what, known)

	for _, f := range fields {
		e, found := given[f.name]
		switch {
		case !found && f.required && !meant[f.name]:
			r.mistake(node.Line, "%s has no %s", what, f.name)
		case !found:
		case isNull(e.value) && e.value.Value != "":
			r.mistake(e.line, "%s has no value; if you mean the text %q, put it in quotes", f.name, e.value.Value)
		case isNull(e.value) || e.value.Kind == yaml.ScalarNode && e.value.Value == "":
			r.mistake(e.line, "%s has no value", f.name)
		case f.set == nil:
			list = e.value
		case e.value.Kind != yaml.ScalarNode:
			r.mistake(e.line, "%s must be a single value; put it in quotes if it starts with [ or {", f.name)
		case e.value.Style&yaml.TaggedStyle != 0 && e.value.ShortTag() != "!!str":
			r.mistake(e.line, "%s has the YAML tag %.40q; remove it, or put the whole value in quotes", f.name, e.value.Tag)
		default:
			changed := *target
			if err := f.set(&changed, e.value.Value); err != nil {
				r.mistake(e.line, "%s %.60q %v", f.name, e.value.Value, err)
			} else if err := validate(changed); err != nil {
				r.mistake(e.line, "%.300s", cause(err))
			} else {
				*target = changed
			}
		}
	}
	return list
}

// cause is what Validate says, without the place and kind that a Mistake gives anyway.
func cause(err error) string {
	_, text, _ := strings.Cut(err.Error(), engine.ErrInvalid.Error()+": ")
	return text
}
