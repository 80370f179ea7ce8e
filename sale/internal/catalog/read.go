package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// State is what shard 0 says of the sale as a whole. It is zero before the first Apply.
type State struct {
	Exists   bool
	Rules    codec.Rules
	Catalog  codec.Catalog
	PerBuyer int64
	// The rest is left out unless the spec was asked for.
	Spec codec.Spec
	// Interrupted means that an Apply in parts has not ended, so the sale may differ from Spec by what Unfinished names.
	Interrupted bool
	Unfinished  codec.Spec
}

// Read returns the sale's state.
func Read(ctx context.Context, sale *shard.Sale, wait shard.Wait, withSpec bool) (state State, err error) {
	fields := []string{codec.FieldRules, codec.FieldCatalog, codec.PrefixLimit, codec.FieldSpec, codec.FieldUnfinished}
	if !withSpec {
		fields = fields[:len(fields)-2]
	}
	ans, err := sale.First().Read(ctx, wait, fields...)
	if err != nil {
		return state, err
	}
	values, errs := ans.Values(), make([]error, 5)
	state.Exists = true
	state.Rules, errs[0] = codec.DecodeRules(values.Text())
	state.Catalog, errs[1] = codec.DecodeCatalog(values.Text())
	state.PerBuyer, errs[2] = codec.DecodeLimitMax(values.Text())
	state.Spec, errs[3] = codec.DecodeSpec(values.Text())
	unfinished := values.Text()
	state.Interrupted = unfinished != ""
	state.Unfinished, errs[4] = codec.DecodeSpec(unfinished)
	return state, problem.Damaged(errors.Join(errs...))
}

// Page returns up to limit items whose SKUs start with a prefix, after a SKU, and the SKU after which the next page comes.
func Page(ctx context.Context, sale *shard.Sale, prefix, after string, limit int) (items []codec.Item, next string, err error) {
	from := prefix
	if after != "" {
		from = max(from, shard.SKUAfter(after))
	}
	skus, err := sale.SKUs(ctx, from, limit+1)
	if err != nil {
		return nil, "", err
	}
	skus = slices.DeleteFunc(skus, func(sku string) bool { return !strings.HasPrefix(sku, prefix) })
	if len(skus) > limit {
		skus, next = skus[:limit], skus[limit-1]
	}
	items, err = shards.Items(ctx, sale, shard.ForDisplay, skus)
	return slices.DeleteFunc(items, func(item codec.Item) bool { return !item.Known }), next, err
}

// EachPage visits all of a sale's items by SKU, delisted ones too.
func EachPage(ctx context.Context, sale *shard.Sale, visit func([]codec.Item) error) error {
	const pageSize = 2000
	for after := ""; ; {
		items, next, err := Page(ctx, sale, "", after, pageSize)
		if err == nil {
			err = visit(items)
		}
		if after = next; err != nil || next == "" {
			return err
		}
	}
}
