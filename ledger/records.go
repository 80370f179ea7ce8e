package ledger

import (
	"context"
	"math/bits"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

const fromRecords = "SELECT name, value, seq FROM stockade_records" + ofShard

func (s *store) Records(ctx context.Context, shard journal.Shard, after string, retired int64, limit int) ([]journal.Record, error) {
	return s.readRecords(ctx, statement(fromRecords+" AND name > ? AND (seq = 0 OR seq > ?) ORDER BY name LIMIT ?",
		shard.Sale, shard.Index, []byte(after), retired, limit))
}

func (s *store) FindRecords(ctx context.Context, shard journal.Shard, names []string) ([]journal.Record, error) {
	if len(names) == 0 {
		return nil, nil
	}
	// Repeating names up to a power of two leaves few statements to keep prepared.
	listed := 1 << bits.Len(uint(len(names)-1))
	args := []any{shard.Sale, shard.Index}
	for i := range listed {
		args = append(args, []byte(names[i%len(names)]))
	}
	return s.readRecords(ctx, statement(fromRecords+" AND name IN ("+backend.Repeat("?", listed, ",")+")", args...))
}

func (s *store) readRecords(ctx context.Context, query backend.Statement) ([]journal.Record, error) {
	var row journal.Record
	return readPage(ctx, s, query, &row, orEmpty(&row.Name), orEmpty(&row.Value), &row.Seq)
}
