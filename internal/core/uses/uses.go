// Package uses foresees the refusal of sale/lua/model/uses.lua, so that a change in many parts is refused before its first.
package uses

import "github.com/stockade-go/stockade/internal/core/engine"

const (
	// MaxDepth counts the item itself.
	MaxDepth = 8
	maxUsed  = 100
)

// Graph has, by SKU, the SKUs that each unit of an item also takes.
type Graph map[string][]string

// Check refuses an item that would draw on too many others, as one in a cycle does.
func (g Graph) Check(sku string) error {
	reached := 0
	for depth, level := 1, g[sku]; len(level) > 0; depth++ {
		reached += len(level)
		if depth >= MaxDepth || reached > maxUsed {
			return engine.Invalidf("the item %q uses itself, or more than %d others, or goes more than %d deep", sku, maxUsed, MaxDepth)
		}
		var next []string
		for _, used := range level {
			next = append(next, g[used]...)
		}
		level = next
	}
	return nil
}
