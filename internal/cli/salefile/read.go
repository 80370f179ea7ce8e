package salefile

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

// These stand for names that are not read yet, so that the rest can be validated.
const (
	placeholder     = "?"
	usedPlaceholder = "??"
)

func readSale(r *yamlfile.Reader, node *yaml.Node) sale.Spec {
	spec := sale.Spec{Name: placeholder}
	nested := yamlfile.ReadMapping(r, node, "the sale", saleFields, &spec, sale.Spec.Validate)
	items, limits := r.List(nested["items"], "items", "sku: "), r.List(nested["limits"], "limits", "name: ")

	lineOf := map[string]int{}
	for _, entry := range items {
		item := readItem(r, entry)
		if first, repeated := lineOf[item.SKU]; repeated && item.SKU != placeholder {
			r.Mistake(entry.Line, "sku %q already stands on line %d", item.SKU, first)
		} else {
			lineOf[item.SKU] = entry.Line
		}
		if spec.Items = append(spec.Items, item); r.Full() {
			break
		}
	}
	for _, entry := range limits {
		if spec.Limits = append(spec.Limits, readLimit(r, entry)); r.Full() {
			break
		}
	}

	// What is left are the rules that span entries.
	if err := spec.Validate(); err != nil && r.Count() == 0 {
		if inItem, ok := errors.AsType[*sale.ItemError](err); ok {
			node = items[inItem.Index]
		} else if inLimit, ok := errors.AsType[*sale.LimitError](err); ok {
			node = limits[inLimit.Index]
		}
		r.Check(node.Line, err)
	}
	return spec
}

func readItem(r *yamlfile.Reader, node *yaml.Node) sale.ItemSpec {
	item := sale.ItemSpec{SKU: placeholder}
	nested := yamlfile.ReadMapping(r, node, "an item", itemFields, &item, sale.ItemSpec.Validate)
	for _, entry := range r.List(nested["uses"], "uses", "sku: ") {
		mistakes := r.Count()
		use := sale.Line{SKU: usedPlaceholder, Quantity: 1}
		yamlfile.ReadMapping(r, entry, "an entry of uses", useFields, &use, func(use sale.Line) error {
			return sale.ItemSpec{SKU: item.SKU, Uses: append(slices.Clip(item.Uses), use)}.Validate()
		})
		if r.Count() > mistakes {
			break
		}
		item.Uses = append(item.Uses, use)
	}
	return item
}

func readLimit(r *yamlfile.Reader, node *yaml.Node) sale.Limit {
	limit := sale.Limit{Name: placeholder, Max: 1}
	skus := yamlfile.ReadMapping(r, node, "a limit", limitFields, &limit, func(limit sale.Limit) error {
		return sale.Spec{Name: placeholder, Limits: []sale.Limit{limit}}.Validate()
	})["skus"]
	if skus == nil {
		return limit
	}
	limit.SKUs = []string{} // Validate refuses an empty list, which must not turn into "every item".
	for _, entry := range r.List(skus, "skus", "") {
		text, ok := r.Text(entry, "sku")
		if _, err := SKU(text); ok && err != nil {
			r.Mistake(entry.Line, "sku %.60q %v", text, err)
		}
		limit.SKUs = append(limit.SKUs, text)
	}
	return limit
}
