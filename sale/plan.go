package sale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Change is one difference that Apply would make.
type Change struct {
	// Of is "sale", "limit" or "item", and Name says which.
	Of   string `json:"of"`
	Name string `json:"name"`
	// From is empty for something that would be added or listed, and To for something that would
	// be removed or delisted. Otherwise they describe it for people, as in "stock 5, per_buyer 1".
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// Plan returns what Apply would change, or the error with which it would refuse. It changes nothing.
func (s *Sales) Plan(ctx context.Context, spec Spec) (changes []Change, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.plan", spec.Name)
	defer op.End(&err)
	if spec, err = s.checkSpec(spec); err != nil {
		return nil, err
	}
	wanted := catalogSpec(spec)
	var plan catalog.Plan
	err = s.with(ctx, spec.Name, func(v *shard.Sale) (err error) {
		if err = checkLayout(ctx, v, spec); err == nil {
			plan, err = catalog.NewPlan(ctx, v, wanted)
		}
		return err
	})
	if errors.Is(err, ErrUnknownSale) {
		plan, err = catalog.NewPlan(ctx, nil, wanted)
	}
	if err != nil {
		return nil, err
	}

	changes = []Change{}
	add := func(of, name, from, to string) {
		if from != to {
			changes = append(changes, Change{Of: of, Name: name, From: from, To: to})
		}
	}
	fixed := journal.Sale{Durability: string(spec.Durability), Shards: spec.Shards}
	before := publicSale(fixed, plan.Before)
	after := publicSale(fixed, catalog.State{Rules: codec.Rules{Settings: wanted.Settings}, PerBuyer: spec.PerBuyer, Spec: codec.Spec{Limits: wanted.Limits}})
	add("sale", spec.Name, describeIf(plan.Before.Exists, before.describe), after.describe())
	for _, limit := range before.Limits {
		if describeLimit(after.Limits, limit.Name) == "" {
			add("limit", limit.Name, describeLimit(before.Limits, limit.Name), "")
		}
	}
	for _, limit := range after.Limits {
		add("limit", limit.Name, describeLimit(before.Limits, limit.Name), describeLimit(after.Limits, limit.Name))
	}
	for _, item := range plan.Items {
		was, now := plan.Was[item.SKU], publicItem(codec.Item{Declared: item.Stock, Definition: item.Definition})
		add("item", item.SKU, describeIf(was.Listed, publicItem(was).Spec().describe), now.Spec().describe())
	}
	for _, sku := range plan.Delisted {
		add("item", sku, publicItem(plan.Was[sku]).Spec().describe(), "")
	}
	return changes, nil
}

func describeIf(exists bool, describe func() string) string {
	if !exists {
		return ""
	}
	return describe()
}

// description lists settings by their names in a sale's file, and leaves out those that are not set.
type description []string

func setting[T comparable](d description, name string, value T) description {
	if value == *new(T) {
		return d
	}
	return append(d, fmt.Sprint(name, " ", value))
}

func (d description) window(starts, ends time.Time) description {
	text := func(at time.Time) string {
		return describeIf(!at.IsZero(), func() string { return at.Format(time.RFC3339Nano) })
	}
	return setting(setting(d, "starts_at", text(starts)), "ends_at", text(ends))
}

func (d description) String() string { return strings.Join(d, ", ") }

func (sale Sale) describe() string {
	d := setting(setting(nil, "durability", sale.Durability), "shards", sale.Shards).window(sale.StartsAt, sale.EndsAt)
	d = setting(setting(setting(d, "per_buyer", sale.PerBuyer), "hold", sale.Hold), "max_hold", sale.MaxHold)
	return setting(setting(d, "retain", sale.Retain), "max_backlog", sale.MaxBacklog).String()
}

func (item ItemSpec) describe() string {
	d := setting(description{fmt.Sprint("stock ", item.Stock)}, "per_buyer", item.PerBuyer).window(item.StartsAt, item.EndsAt)
	for _, use := range item.Uses {
		d = append(d, fmt.Sprintf("uses %d of %q", use.Quantity, use.SKU))
	}
	return d.String()
}

func describeLimit(limits []Limit, name string) string {
	i := slices.IndexFunc(limits, func(l Limit) bool { return l.Name == name })
	if i < 0 {
		return ""
	}
	l := limits[i]
	d := setting(setting(setting(setting(nil, "max", l.Max), "by", l.By), "calendar", l.Calendar), "zone", l.Zone)
	return setting(d, "skus", describeIf(len(l.SKUs) > 0, func() string { return fmt.Sprintf("%q", l.SKUs) })).String()
}
