// Package catalog reads and changes what a sale offers: its rules, limits and items. It
// works out which steps a change takes, and lua/operations/catalog.lua makes them.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// Item is an item as a spec declares it.
type Item struct {
	SKU   string
	Stock int64
	codec.Definition
}

func (item Item) step() shards.Step {
	return shards.Step{Kind: "item", Name: codec.PrefixItem + item.SKU, Value: codec.Declaration(item.Stock, item.Definition)}
}

// Spec is a valid spec.
type Spec struct {
	codec.Settings
	PerBuyer int64
	Limits   []codec.Limit
	Items    []Item
}

// Plan is what it takes to bring a sale into line with a spec.
type Plan struct {
	Before State
	// Items are those that would be listed or changed, and Was what they are now.
	Items []Item
	Was   map[string]codec.Item
	// Delisted are the items that the last spec had, and this one leaves out.
	Delisted []string

	steps []shards.Step
}

// NewPlan reads the sale, which is nil if it has yet to be made, and changes nothing. It returns the refusals that it can foresee.
func NewPlan(ctx context.Context, sale *shard.Sale, spec Spec) (plan Plan, err error) {
	if sale != nil {
		plan.Before, err = Read(ctx, sale, shard.UntilCommitted, true)
		if isUnapplied := errors.Is(err, problem.ErrUnknownSale) && !errors.Is(err, problem.ErrGone); err != nil && !isUnapplied {
			return plan, err
		}
	}
	if !plan.Before.Exists {
		sale = nil
	}
	listed, leftOut := make(map[string]bool, len(spec.Items)), []string(nil)
	skus := make([]string, len(spec.Items))
	for i, item := range spec.Items {
		skus[i], listed[item.SKU] = item.SKU, true
	}
	for _, sku := range union(plan.Before.Spec.SKUs, plan.Before.Unfinished.SKUs) {
		if !listed[sku] {
			leftOut = append(leftOut, sku)
		}
	}
	var covered []string
	for _, limit := range spec.Limits {
		covered = append(covered, limit.SKUs...)
	}
	if plan.Was, err = check(ctx, sale, spec.Items, slices.Concat(leftOut, covered)); err != nil {
		return plan, err
	}
	for _, limit := range spec.Limits {
		if i := slices.IndexFunc(limit.SKUs, func(sku string) bool { return !listed[sku] && !plan.Was[sku].Known }); i >= 0 {
			return plan, engine.Invalidf("the limit %q covers %q, which the sale does not have", limit.Name, limit.SKUs[i])
		}
	}
	for _, sku := range leftOut {
		if was := plan.Was[sku]; was.Listed && was.Held+was.Sold > 0 {
			return plan, fmt.Errorf("%w: item %q has held or sold units, so it cannot be left out; delist it first", problem.ErrCannotApply, sku)
		} else if was.Listed {
			plan.Delisted = append(plan.Delisted, sku)
		}
	}
	if err := checkNotUsed(plan.Delisted, spec.Items); err != nil {
		return plan, err
	}
	if err := checkKeyLimits(plan.Before.Spec.Limits, spec.Limits); err != nil {
		return plan, err
	}
	inLastSpec := slices.Sorted(slices.Values(plan.Before.Spec.SKUs))
	plan.Items = slices.DeleteFunc(slices.Clone(spec.Items), func(item Item) bool {
		was := plan.Was[item.SKU]
		// Someone has delisted it since, as in a recall, and a deploy of the same spec must not undo that.
		if _, found := slices.BinarySearch(inLastSpec, item.SKU); found && !plan.Before.Interrupted {
			was.Listed = was.Known
		}
		return isAsDeclared(was, item)
	})
	return plan, plan.addSteps(spec, skus)
}

// checkNotUsed refuses to delist what a spec's own items use, which would quietly take those off sale too.
func checkNotUsed(delisted []string, items []Item) error {
	sorted := slices.Sorted(slices.Values(delisted))
	for _, item := range items {
		for _, used := range usedBy(item.Definition) {
			if _, found := slices.BinarySearch(sorted, used); found {
				return fmt.Errorf("%w: item %q uses %q, so that cannot be left out; delist it first", problem.ErrCannotApply, item.SKU, used)
			}
		}
	}
	return nil
}

func isAsDeclared(was codec.Item, item Item) bool {
	return was.Listed && was.Declared == item.Stock && was.Definition == item.Definition
}

// addSteps puts rules and limits first, so that no item goes on sale without them, and the record of the spec last.
func (p *Plan) addSteps(spec Spec, skus []string) error {
	items, firstApply := p.Items, p.Before.Catalog.Applied == 0
	if firstApply {
		items = spec.Items // An upgrade may have left the other shards unlike shard 0.
	}
	if firstApply || p.Before.Rules.Settings != spec.Settings {
		p.steps = append(p.steps, shards.Step{Kind: "rules", Value: spec.Encode()})
	}
	if firstApply || p.Before.PerBuyer != spec.PerBuyer {
		p.steps = append(p.steps, limitSteps(perBuyerLimit(p.Before.PerBuyer), perBuyerLimit(spec.PerBuyer), firstApply)...)
	}
	for _, was := range p.Before.Spec.Limits {
		if findLimit(spec.Limits, was.Name) == nil {
			p.steps = append(p.steps, limitSteps(&was, nil, false)...)
		}
	}
	for _, maybe := range p.Before.Unfinished.Limits {
		p.steps = append(p.steps, limitSteps(&maybe, findLimit(spec.Limits, maybe.Name), false)...)
	}
	for _, limit := range spec.Limits {
		p.steps = append(p.steps, limitSteps(findLimit(p.Before.Spec.Limits, limit.Name), &limit, p.Before.Interrupted)...)
	}
	levels, err := byDepth(items)
	for _, item := range slices.Concat(levels...) {
		p.steps = append(p.steps, item.step())
	}
	for _, sku := range p.Delisted {
		p.steps = append(p.steps, shards.Step{Kind: "delist", Name: codec.PrefixItem + sku})
	}
	if record := (codec.Spec{SKUs: skus, Limits: spec.Limits}).Encode(); record != p.Before.Spec.Encode() {
		p.steps = append(p.steps, shards.Step{Kind: "spec", Value: record})
	}
	p.trackUnfinished(spec.Limits)
	return err
}

// trackUnfinished has a change in parts say first what it may leave behind, so that any later spec can undo that.
func (p *Plan) trackUnfinished(limits []codec.Limit) {
	inParts := len(p.steps) > stepsPerCall || len(p.steps) == stepsPerCall && p.Before.Interrupted
	if inParts {
		unfinished := p.Before.Unfinished
		var listed []string
		for _, item := range p.Items {
			if !p.Was[item.SKU].Listed {
				listed = append(listed, item.SKU)
			}
		}
		unfinished.SKUs = union(unfinished.SKUs, listed)
		for _, limit := range limits {
			coversTheSame := func(other codec.Limit) bool { return other.Name == limit.Name && slices.Equal(other.SKUs, limit.SKUs) }
			if !slices.ContainsFunc(unfinished.Limits, coversTheSame) {
				unfinished.Limits = append(unfinished.Limits, limit)
			}
		}
		p.steps = slices.Insert(p.steps, 0, shards.Step{Kind: "record", Name: codec.FieldUnfinished, Value: unfinished.Encode()})
	}
	if inParts || p.Before.Interrupted {
		p.steps = append(p.steps, shards.Step{Kind: "record", Name: codec.FieldUnfinished})
	}
}

func union(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
