package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// checkKeyLimits refuses to change what the counters of a limit by key mean, since they cannot be recounted.
func checkKeyLimits(before, after []codec.Limit) error {
	for _, now := range after {
		was := findLimit(before, now.Name)
		if was == nil || was.By == "" || now.By == "" {
			continue
		}
		if was.By != now.By || was.Calendar != now.Calendar || was.Calendar != "" && was.Zone != now.Zone {
			return fmt.Errorf("%w: the limit %q counts by a key, so its key, calendar and zone are fixed; give it a new name to count afresh",
				problem.ErrCannotApply, now.Name)
		}
	}
	return nil
}

// perBuyerLimit returns the sale's per_buyer as a limit with no name.
func perBuyerLimit(perBuyer int64) *codec.Limit {
	if perBuyer == 0 {
		return nil
	}
	return &codec.Limit{Max: perBuyer}
}

func findLimit(limits []codec.Limit, name string) *codec.Limit {
	if i := slices.IndexFunc(limits, func(limit codec.Limit) bool { return limit.Name == name }); i >= 0 {
		return &limits[i]
	}
	return nil
}

// limitSteps turns one limit into another. Either may be nil. With rewrite, it also sets what seems to be so already.
func limitSteps(was, now *codec.Limit, rewrite bool) (steps []shards.Step) {
	if was == nil && now == nil {
		return nil
	}
	name, before, after := cmp.Or(now, was).Name, coverage(was), coverage(now)
	switch {
	case now == nil:
		steps = append(steps, shards.Step{Kind: "limit", Name: name})
	case rewrite || was == nil || was.Definition() != now.Definition():
		if now.Calendar != "" {
			zone, _ := time.LoadLocation(now.Zone) // The spec is valid.
			steps = append(steps, shards.Step{Kind: "record", Name: codec.PrefixZone + now.Zone, Value: codec.EncodeZone(zone)})
		}
		steps = append(steps, shards.Step{Kind: "limit", Name: name, Value: now.Definition()})
	}
	for _, sku := range after {
		if _, covered := slices.BinarySearch(before, sku); rewrite || !covered {
			steps = append(steps, shards.Step{Kind: "cover", Name: name, Value: sku})
		}
	}
	for _, sku := range before {
		if _, covered := slices.BinarySearch(after, sku); !covered {
			steps = append(steps, shards.Step{Kind: "uncover", Name: name, Value: sku})
		}
	}
	return steps
}

// coverage returns a limit's SKUs, sorted. The empty one stands for every item.
func coverage(limit *codec.Limit) []string {
	switch {
	case limit == nil:
		return nil
	case len(limit.SKUs) == 0:
		return []string{""}
	}
	return slices.Sorted(slices.Values(limit.SKUs))
}
