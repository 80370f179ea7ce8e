package salefile

import (
	"errors"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

var saleFields = []yamlfile.Field[sale.Spec]{
	yamlfile.Value("name", yamlfile.AsTyped[string], func(s *sale.Spec) *string { return &s.Name }).Required(),
	yamlfile.Nested[sale.Spec]("items").Required(),
	yamlfile.Value("per_buyer", yamlfile.WholeNumber, func(s *sale.Spec) *int64 { return &s.PerBuyer }),
	yamlfile.Value("hold", yamlfile.Duration, func(s *sale.Spec) *time.Duration { return &s.Hold }),
	yamlfile.Value("starts_at", yamlfile.Instant, func(s *sale.Spec) *time.Time { return &s.StartsAt }),
	yamlfile.Value("ends_at", yamlfile.Instant, func(s *sale.Spec) *time.Time { return &s.EndsAt }),
	yamlfile.Value("durability", yamlfile.AsTyped[sale.Durability], func(s *sale.Spec) *sale.Durability { return &s.Durability }),
	yamlfile.Value("shards", yamlfile.SmallNumber, func(s *sale.Spec) *int { return &s.Shards }),
	yamlfile.Value("max_backlog", yamlfile.WholeNumber, func(s *sale.Spec) *int64 { return &s.MaxBacklog }),
}

var itemFields = []yamlfile.Field[sale.ItemSpec]{
	yamlfile.Value("sku", yamlfile.AsTyped[string], func(i *sale.ItemSpec) *string { return &i.SKU }).Required(),
	yamlfile.Value("stock", yamlfile.WholeNumber, func(i *sale.ItemSpec) *int64 { return &i.Stock }).Required(),
	yamlfile.Value("per_buyer", yamlfile.WholeNumber, func(i *sale.ItemSpec) *int64 { return &i.PerBuyer }),
	yamlfile.Value("starts_at", yamlfile.Instant, func(i *sale.ItemSpec) *time.Time { return &i.StartsAt }),
	yamlfile.Value("ends_at", yamlfile.Instant, func(i *sale.ItemSpec) *time.Time { return &i.EndsAt }),
}

// placeholder stands for a name that is not read yet, so that the rest can be validated.
const placeholder = "?"

func readSale(r *yamlfile.Reader, node *yaml.Node) sale.Spec {
	spec := sale.Spec{Name: placeholder, Items: []sale.ItemSpec{{SKU: placeholder}}}
	list := yamlfile.ReadMapping(r, node, "the sale", saleFields, &spec, sale.Spec.Validate)["items"]
	if list == nil {
		return spec
	}

	entries := r.List(list, "items", "sku: ")
	spec.Items = make([]sale.ItemSpec, len(entries))
	lineOf := map[string]int{}
	for i, entry := range entries {
		item := sale.ItemSpec{SKU: placeholder}
		yamlfile.ReadMapping(r, entry, "an item", itemFields, &item, func(item sale.ItemSpec) error {
			return sale.Spec{Name: placeholder, Items: []sale.ItemSpec{item}}.Validate()
		})
		if first, repeated := lineOf[item.SKU]; repeated && item.SKU != placeholder {
			r.Mistake(entry.Line, "sku %q already stands on line %d", item.SKU, first)
		} else {
			lineOf[item.SKU] = entry.Line
		}
		if spec.Items[i] = item; r.Full() {
			break
		}
	}
	if err := spec.Validate(); err != nil && r.Count() == 0 {
		if inItem, ok := errors.AsType[*sale.ItemError](err); ok {
			list = entries[inItem.Index]
		}
		r.Check(list.Line, err)
	}
	return spec
}
