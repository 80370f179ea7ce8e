package httpapi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/sale"
)

const (
	itemsTimeout = 2 * time.Second
	// spareItems are read past a limit, as some may be delisted.
	spareItems = 100
)

type shownItem struct {
	sale.Item
	Phase health.Phase `json:"phase" enum:"open,sold_out,not_started,ended,paused,halted,unavailable,delisted"`
}

// search returns the values whose names contain the text, without its outer spaces and in any case.
// An exact match is first, then one in another case, then those that start with it, then the rest.
func search[T any](values []T, text string, nameOf func(T) string) []T {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" {
		return values
	}
	folded := strings.ToLower(trimmed)
	var exact, otherCase, starting, containing []T
	for _, value := range values {
		name := nameOf(value)
		switch foldedName := strings.ToLower(name); {
		case name == text || name == trimmed:
			exact = append(exact, value)
		case foldedName == folded:
			otherCase = append(otherCase, value)
		case strings.HasPrefix(foldedName, folded):
			starting = append(starting, value)
		case strings.Contains(foldedName, folded):
			containing = append(containing, value)
		}
	}
	return slices.Concat(exact, otherCase, starting, containing)
}

// searchItems returns the best matches among a sale's items, and how many more it knows of.
func (s *Server) searchItems(ctx context.Context, of health.Sale, text string, limit int) (shown []shownItem, more int, err error) {
	ctx, cancel := context.WithTimeout(ctx, itemsTimeout)
	defer cancel()
	candidates, err := s.candidateItems(ctx, of, strings.TrimSpace(text), limit)
	if errors.Is(err, stockade.ErrInvalid) { // No SKU could be or start with such a text.
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	matching := search(candidates, text, func(item sale.Item) string { return item.SKU })
	matches := len(matching)
	if strings.TrimSpace(text) == "" {
		matches = max(matches, int(of.Sale.Totals.Items))
	}
	matching = matching[:min(len(matching), limit)]
	phases, err := health.ItemPhases(ctx, s.sales, of, matching)
	if err != nil {
		return nil, 0, err
	}
	for i, item := range matching {
		shown = append(shown, shownItem{item, phases[i]})
	}
	return shown, matches - len(shown), nil
}

// candidateItems reads a bounded number of items, sorted by SKU. The index of a large sale knows only
// prefixes and minds case, so it is asked for the usual spellings. A delisted item needs its whole SKU.
func (s *Server) candidateItems(ctx context.Context, of health.Sale, text string, limit int) ([]sale.Item, error) {
	spellings := []string{text, strings.ToLower(text), strings.ToUpper(text)}
	slices.Sort(spellings)
	spellings = slices.Compact(spellings)

	var items []sale.Item
	if text != "" {
		page, err := s.sales.Items(ctx, of.Name, sale.ItemQuery{SKUs: spellings})
		if err != nil {
			return nil, err
		}
		items = page.Items
	}
	if of.HasAllItems {
		items, spellings = append(items, of.Sale.Items...), nil
	}
	for _, prefix := range spellings {
		// Without Delisted, a page would read on past any number of them.
		page, err := s.sales.Items(ctx, of.Name, sale.ItemQuery{Prefix: prefix, Delisted: true, Page: sale.Page{Limit: limit + spareItems}})
		if err != nil {
			return nil, err
		}
		items = append(items, slices.DeleteFunc(page.Items, func(item sale.Item) bool { return item.Delisted })...)
	}
	slices.SortFunc(items, func(a, b sale.Item) int { return strings.Compare(a.SKU, b.SKU) })
	return slices.CompactFunc(items, func(a, b sale.Item) bool { return a.SKU == b.SKU }), nil
}
