package salecsv

import (
	"bufio"
	"context"
	"encoding/csv"
	"io"
	"iter"

	"github.com/stockade-go/stockade/sale"
)

// chunkSize is how many items are in memory at once. It is the most that Sales.Items reads.
const chunkSize = 10_000

// Pages yields the items of a query a page at a time, and ends after an error.
func Pages(ctx context.Context, sales *sale.Sales, name string, query sale.ItemQuery) iter.Seq2[[]sale.Item, error] {
	return func(yield func([]sale.Item, error) bool) {
		for query.Limit = chunkSize; ; {
			page, err := sales.Items(ctx, name, query)
			if !yield(page.Items, err) || err != nil || page.Next == "" {
				return
			}
			query.Cursor = page.Next
		}
	}
}

// ExportOptions adjusts Export.
type ExportOptions struct {
	// Prefix keeps the items whose SKU starts with it.
	Prefix string
	// BOM starts the file with a byte order mark.
	BOM bool
	// Progress is called with the number of items so far.
	Progress func(items int64)
}

// Export writes a sale's items, delisted ones too, in the order of their SKUs.
func Export(ctx context.Context, w io.Writer, sales *sale.Sales, name string, options ExportOptions) error {
	// The buffer keeps its first error, and holds the heading back until the sale has proved readable.
	out := bufio.NewWriterSize(w, 64<<10)
	if options.BOM {
		_, _ = out.WriteString(byteOrderMark)
	}
	rows, cells := csv.NewWriter(out), columnNames()
	_ = rows.Write(cells)
	var count int64
	for page, err := range Pages(ctx, sales, name, sale.ItemQuery{Prefix: options.Prefix, Delisted: true}) {
		if err != nil {
			return err
		}
		for _, item := range page {
			for i, c := range columns {
				cells[i] = c.write(item)
			}
			_ = rows.Write(cells)
		}
		if rows.Flush(); rows.Error() != nil {
			return rows.Error()
		}
		count += int64(len(page))
		options.Progress(count)
	}
	return out.Flush()
}
