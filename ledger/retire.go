package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// The bounds on one answer of Digests.
const (
	maxDigestBytes = 4 << 20
	maxDigestRows  = 5000
)

var digestsTable = &backend.Table{
	Name: "stockade_digests", Action: backend.Replace, Columns: columns{integer("seq"), integer("size"), binary("digests")}, Key: 1,
}

func (s *store) Retire(ctx context.Context, shard journal.Shard, from, to journal.Retirement, digests string) error {
	if to.Seq <= from.Seq || to.Orders < from.Orders {
		return fmt.Errorf("the retirement %v does not come after %v", to, from)
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		// The large write comes before the cursor's lock. If the cursor has moved, it is rolled back.
		if err := s.writeRow(ctx, tx, digestsTable, shard.Sale, shard.Index, to.Seq, len(digests), []byte(digests)); err != nil {
			return err
		}
		return s.move(ctx, tx, statement(
			"UPDATE stockade_cursors SET retired_seq = ?, retired_orders = ?"+ofShard+" AND retired_seq = ? AND retired_orders = ?",
			to.Seq, to.Orders, shard.Sale, shard.Index, from.Seq, from.Orders))
	})
}

func (s *store) Digests(ctx context.Context, shard journal.Shard, after int64) (string, int64, error) {
	var joined strings.Builder
	last := after
	err := s.read(ctx, func(tx *sql.Tx) error {
		var seq, size, total int64
		sizes := statement("SELECT seq, size FROM stockade_digests"+ofShard+" AND seq > ? ORDER BY seq LIMIT ?",
			shard.Sale, shard.Index, after, maxDigestRows)
		err := s.each(ctx, tx, sizes, []any{&seq, &size}, func() {
			if total < maxDigestBytes {
				last, total = seq, total+size
			}
		})
		if err != nil || total == 0 {
			return err
		}
		joined.Grow(int(total))
		var digests sql.RawBytes
		query := statement("SELECT digests FROM stockade_digests"+ofShard+" AND seq > ? AND seq <= ? ORDER BY seq", shard.Sale, shard.Index, after, last)
		return s.each(ctx, tx, query, []any{&digests}, func() { joined.Write(digests) })
	})
	if err != nil {
		return "", after, err
	}
	return joined.String(), last, nil
}
