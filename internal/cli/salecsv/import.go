package salecsv

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// maxIDBytes leaves room in a count's id for the number of its chunk.
const maxIDBytes = 100

// Apply imports the file, a chunk at a time. Its counts are made once for an id, which by
// default is their digest, so importing the file again never brings back what has been sold since.
func (p *Plan) Apply(ctx context.Context, id string, progress func(rows int64)) (Report, error) {
	id = cmp.Or(id, "import-"+p.countsDigest)
	if err := engine.CheckName("the id", id, maxIDBytes); err != nil {
		return Report{}, err
	}
	early := make([]sale.ItemSpec, len(p.usedEarly))
	for i, sku := range p.usedEarly {
		early[i] = unfinished(sku, 0)
	}
	report, done := p.Report, int64(0)
	err := p.set(ctx, early)
	if err == nil {
		err = p.file.eachChunk(func(chunk []row) error {
			replayed, err := p.applyChunk(ctx, chunk, fmt.Sprintf("%s/%d", id, done/chunkSize))
			if err == nil {
				report.Counted, report.Replayed, done = report.Counted-replayed, report.Replayed+replayed, done+int64(len(chunk))
				progress(done)
			}
			return err
		})
	}
	if err != nil {
		// It must not pass for a refusal, which would mean that nothing changed.
		return report, engine.Unknown(fmt.Errorf("the import stopped after %d of %d rows, and is safe to repeat: %s", done, report.Rows, err.Error()))
	}
	return report, nil
}

// applyChunk returns how many of its counts had been made before.
func (p *Plan) applyChunk(ctx context.Context, chunk []row, countID string) (replayed int64, err error) {
	var first, afterCounts []sale.ItemSpec
	var counts, startingCounts []sale.Line
	var delisted []string
	var mistake error // The sale may have changed since the check.
	err = p.eachChange(ctx, chunk, func(r row, c change, err error) {
		switch {
		case err != nil:
			mistake = cmp.Or(mistake, fmt.Errorf("line %d: %w", r.line, err))
			return
		case c.awaitsCount():
			first, afterCounts = append(first, unfinished(c.SKU, c.Stock)), append(afterCounts, c.ItemSpec)
		case c.sets():
			first = append(first, c.ItemSpec)
		}
		// What is in counts must follow from the file alone, or a repeat would not be a replay.
		if c.counts() {
			counts = append(counts, sale.Line{SKU: c.SKU, Quantity: *c.onHand})
		} else if c.awaitsCount() {
			startingCounts = append(startingCounts, sale.Line{SKU: c.SKU, Quantity: *c.onHand})
		}
		if c.delists() {
			delisted = append(delisted, c.SKU)
		}
	})
	if err = cmp.Or(err, mistake); err == nil {
		err = p.set(ctx, first)
	}
	if err == nil && len(counts) > 0 {
		replayed, err = p.count(ctx, countID, counts)
	}
	if err == nil && len(startingCounts) > 0 {
		// These items are not on sale yet, so it does no harm to count them twice.
		_, err = p.count(ctx, "import-"+rand.Text(), startingCounts)
	}
	if err == nil {
		err = p.set(ctx, afterCounts)
	}
	if err == nil && len(delisted) > 0 {
		err = p.sales.Delist(ctx, p.sale, delisted)
	}
	return replayed, err
}

func (p *Plan) set(ctx context.Context, items []sale.ItemSpec) error {
	for some := range slices.Chunk(items, chunkSize) {
		if err := p.sales.SetItems(ctx, p.sale, some); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) count(ctx context.Context, id string, counts []sale.Line) (replayed int64, err error) {
	wasReplay, err := p.sales.CountAll(ctx, p.sale, id, counts)
	if errors.Is(err, sale.ErrIDConflict) {
		return 0, fmt.Errorf("%w; these counts need an id of their own", err)
	} else if wasReplay {
		return int64(len(counts)), err
	}
	return 0, err
}
