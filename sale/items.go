package sale

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// Item returns one item, even if it is delisted, or ErrUnknownItem. It is as fresh as Get's.
func (s *Sales) Item(ctx context.Context, sale, sku string) (item Item, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.item", sale)
	defer op.End(&err)
	if err := checkName("sku", sku); err != nil {
		return item, err
	}
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		stored, err := shards.Item(ctx, v, sku)
		if err != nil {
			return err
		} else if !stored.Known {
			return fmt.Errorf("%w %q", ErrUnknownItem, sku)
		}
		item = publicItem(stored)
		return nil
	})
	return item, err
}

// ItemQuery selects items: either by SKUs, or a page of those whose SKU starts with Prefix.
type ItemQuery struct {
	// SKUs are up to 10,000. Their items come in the same order, delisted ones too; unknown ones are left out.
	SKUs   []string
	Prefix string
	// Delisted includes delisted items in a page.
	Delisted bool
	Page
}

// ItemPage is a page of a sale's items.
type ItemPage struct {
	Items []Item `json:"items"`
	// Next is the cursor of the next page. It is empty after the last.
	Next string `json:"next,omitempty"`
}

// Items reads some of a sale's items. Pages come in the order of the SKUs' bytes.
func (s *Sales) Items(ctx context.Context, sale string, query ItemQuery) (page ItemPage, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.items", sale)
	defer op.End(&err)
	limit, err := query.check()
	if err != nil {
		return page, err
	}
	err = s.with(ctx, sale, func(v *shard.Sale) (err error) {
		page = ItemPage{Items: []Item{}}
		add := func(items []codec.Item, delisted bool) {
			for _, item := range items {
				if item.Listed || item.Known && delisted {
					page.Items = append(page.Items, publicItem(item))
				}
			}
		}
		if len(query.SKUs) > 0 {
			items, err := shards.Items(ctx, v, shard.ForDisplay, query.SKUs)
			add(items, true)
			return err
		}
		after, err := startOfPage(ctx, v, query.Cursor)
		// Reads grow while delisted items keep the page from filling, so a long run of those takes few.
		for size, more := limit, true; more && err == nil && len(page.Items) < limit; more = after != "" {
			var items []codec.Item
			items, after, err = catalog.Page(ctx, v, query.Prefix, after, size)
			add(items, query.Delisted)
			size = min(2*size, 2*shard.MaxFields)
		}
		if len(page.Items) > limit {
			page.Items, after = page.Items[:limit], page.Items[limit-1].SKU
		}
		if after != "" {
			page.Next = itemCursorPrefix(v) + base64.RawURLEncoding.EncodeToString([]byte(after))
		}
		return err
	})
	return page, err
}

func (query ItemQuery) check() (limit int, err error) {
	limit, err = query.limit()
	for _, sku := range query.SKUs {
		err = cmp.Or(err, checkName("sku", sku))
	}
	if query.Prefix != "" {
		err = cmp.Or(err, checkName("the prefix", query.Prefix))
	}
	if len(query.SKUs) > 0 && (query.Prefix != "" || query.Cursor != "") {
		err = cmp.Or(err, engine.Invalidf("give SKUs, or a prefix and a cursor, not both"))
	}
	return limit, cmp.Or(err, checkRange("the number of SKUs", int64(len(query.SKUs)), 0, maxPageLimit))
}

func itemCursorPrefix(v *shard.Sale) string { return "i" + strconv.FormatInt(v.ID, 10) + "-" }

// startOfPage returns the SKU that a cursor comes after. It also makes sure that the sale exists, and that its SKUs can be listed.
func startOfPage(ctx context.Context, v *shard.Sale, cursor string) (after string, err error) {
	state, err := catalog.Read(ctx, v, shard.ForDisplay, false)
	if err == nil {
		err = v.First().CheckSKUs(ctx, state.Catalog.Listed)
	}
	if err != nil || cursor == "" {
		return "", err
	}
	encoded, isOwn := strings.CutPrefix(cursor, itemCursorPrefix(v))
	sku, err := base64.RawURLEncoding.DecodeString(encoded)
	if !isOwn || err != nil || checkName("sku", string(sku)) != nil {
		return "", badCursor(cursor)
	}
	return string(sku), nil
}

// SetItems lists or changes up to MaxListed items, as a spec would, and leaves the others alone. An item
// that was delisted comes back with its stock. Stock below what is held and sold is ErrCannotApply.
//
// It is safe to repeat. Up to 250 items change at once. More are checked first and then changed
// in parts; if one of those fails, the error is stockade.ErrOutcomeUnknown.
func (s *Sales) SetItems(ctx context.Context, sale string, items []ItemSpec) (err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.set_items", sale)
	defer op.End(&err)
	if err := cmp.Or(checkItems(items), checkRange("the number of items", int64(len(items)), 1, MaxListed)); err != nil {
		return err
	}
	return s.with(ctx, sale, func(v *shard.Sale) error { return publicError(catalog.SetItems(ctx, v, catalogItems(items))) })
}

// Delist takes up to MaxListed items off sale. New orders for them, or for items that use them, are
// ErrUnknownItem; their old orders go on, and they keep their stock. It works in parts, as SetItems does.
func (s *Sales) Delist(ctx context.Context, sale string, skus []string) (err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.delist", sale)
	defer op.End(&err)
	if err := cmp.Or(checkRange("the number of SKUs", int64(len(skus)), 1, MaxListed), checkSKUs(skus)); err != nil {
		return err
	}
	return s.with(ctx, sale, func(v *shard.Sale) error { return publicError(catalog.Delist(ctx, v, skus)) })
}
