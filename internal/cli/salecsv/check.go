package salecsv

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/uses"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
	"github.com/stockade-go/stockade/sale"
)

// Report counts a file's rows by what they do. A row can do several things, or none.
type Report struct {
	Rows     int64 `json:"rows"`
	Added    int64 `json:"added"`
	Changed  int64 `json:"changed"`
	Delisted int64 `json:"delisted"`
	Counted  int64 `json:"counted"`
	// Replayed are counts that an earlier import had made. Only Apply can tell them from Counted.
	Replayed int64 `json:"replayed"`
}

func (r *Report) add(c change) {
	r.Rows++
	if c.isNew {
		r.Added++
	} else if c.sets() {
		r.Changed++
	}
	if c.delists() {
		r.Delisted++
	}
	if c.counts() {
		r.Counted++
	}
}

// Plan is a file that has no mistakes for a sale.
type Plan struct {
	Report Report

	file  *File
	sales *sale.Sales
	sale  string
	// countsDigest is the same for files that have the same counts, however they were saved.
	countsDigest string
	// usedEarly are new items that a row uses before their own row comes.
	usedEarly []string
}

// checker holds what the rules that span rows need.
type checker struct {
	*Plan
	mistakes yamlfile.Reader
	// lineOf is by the SKU's hash, which takes a fraction of the memory. Two of 2 million SKUs
	// share one in about one run of ten million, and the next run has another seed.
	lineOf map[uint64]int32
	seed   maphash.Seed
	uses   uses.Graph
	// firstUse is the line that first uses a SKU which no row above it has.
	firstUse map[string]int
}

var errEnough = errors.New("no more mistakes would be listed")

// Check compares the whole file with a sale, and changes nothing. Its error lists the first mistakes, by line.
func (f *File) Check(ctx context.Context, sales *sale.Sales, name string, progress func(rows int64)) (*Plan, error) {
	summary, err := sales.Summary(ctx, name)
	if err != nil {
		return nil, err
	}
	k := checker{
		Plan:   &Plan{file: f, sales: sales, sale: name},
		lineOf: map[uint64]int32{}, seed: maphash.MakeSeed(), uses: uses.Graph{}, firstUse: map[string]int{},
	}
	counts, listed := sha256.New(), summary.Totals.Items
	err = f.eachChunk(func(chunk []row) error {
		err := k.eachChange(ctx, chunk, func(r row, c change, mistake error) {
			if !k.mistakes.Check(r.line, cmp.Or(mistake, k.note(r, c))) {
				return
			}
			if c.counts() {
				fmt.Fprintf(counts, "%d\t%s\t%d\n", (k.Report.Rows-1)/chunkSize, c.SKU, *c.onHand)
			}
			if comesOnSale := c.isNew || c.was.Delisted && c.listed; comesOnSale {
				listed++
			}
			if listed > sale.MaxItems {
				k.mistakes.Mistake(r.line, "the sale would list more than %d items", sale.MaxItems)
			} else if c.delists() {
				listed--
			}
		})
		if progress(k.Report.Rows); k.mistakes.Full() {
			return errEnough
		}
		return err
	})
	if err == nil && k.mistakes.Count() == 0 {
		err = k.checkUses(ctx)
	}
	if k.mistakes.Count() > 0 {
		return nil, k.mistakes.Err(f.name)
	}
	k.countsDigest = hex.EncodeToString(counts.Sum(nil)[:12])
	return k.Plan, err
}

// lineWith returns the line of a SKU among the rows so far, or 0.
func (k *checker) lineWith(sku string) int { return int(k.lineOf[maphash.String(k.seed, sku)]) }

func (k *checker) note(r row, c change) error {
	if first := k.lineWith(r.sku); first != 0 {
		return engine.Invalidf("sku %q already stands on line %d", r.sku, first)
	}
	k.lineOf[maphash.String(k.seed, r.sku)] = int32(r.line)
	k.Report.add(c)
	if len(c.Uses) > 0 {
		k.uses[c.SKU] = skusOf(c.Uses)
	}
	for _, use := range c.Uses {
		if k.lineWith(use.SKU) == 0 && k.firstUse[use.SKU] == 0 {
			k.firstUse[use.SKU] = r.line
		}
	}
	return nil
}

// checkUses follows what the rows use, through the file and on through the sale.
func (k *checker) checkUses(ctx context.Context) error {
	for pending := slices.Sorted(maps.Keys(k.firstUse)); len(pending) > 0; {
		current, err := currentItems(ctx, k.sales, k.sale, pending)
		if err != nil {
			return err
		}
		var next []string
		for _, sku := range pending {
			item, inSale := current[sku]
			switch inFile := k.lineWith(sku) != 0; {
			case inFile && !inSale:
				k.usedEarly = append(k.usedEarly, sku)
			case !inSale:
				k.mistakes.Mistake(k.firstUse[sku], "uses names %q, which neither the file nor the sale has", sku)
			case !inFile:
				k.uses[sku] = skusOf(item.Uses)
				for _, use := range item.Uses {
					if k.firstUse[use.SKU] == 0 {
						k.firstUse[use.SKU], next = k.firstUse[sku], append(next, use.SKU)
					}
				}
			}
		}
		pending = next
	}
	for sku := range k.uses {
		if line := k.lineWith(sku); line != 0 {
			k.mistakes.Check(line, k.uses.Check(sku))
		}
	}
	return nil
}

func skusOf(lines []sale.Line) []string {
	skus := make([]string, len(lines))
	for i, line := range lines {
		skus[i] = line.SKU
	}
	return skus
}
