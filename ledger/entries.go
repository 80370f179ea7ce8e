package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

func (s *store) Entries(ctx context.Context, shard journal.Shard, after int64, limit int) (entries []journal.Entry, err error) {
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		if after = max(after, cursor.Pruned); after >= cursor.Seq {
			return nil
		}
		last := after + min(int64(limit), cursor.Seq-after)
		entries, err = s.selectEntries(ctx, tx, shard, statement("seq > ? AND seq <= ?", after, last))
		return err
	})
	return entries, err
}

func (s *store) selectEntries(ctx context.Context, tx *sql.Tx, shard journal.Shard, which backend.Statement) ([]journal.Entry, error) {
	var (
		entries    []journal.Entry
		parts      [][]string
		row        journal.Entry
		body, data stringOrNull // the first release filled the one, and later ones the other
	)
	query := entriesQuery("seq, entry_id, format, time_ms, body, data", shard, which, " ORDER BY seq, part")
	err := s.each(ctx, tx, query, []any{&row.Seq, &row.ID, &row.Format, &row.TimeMS, &body, &data}, func() {
		if len(entries) == 0 || entries[len(entries)-1].Seq != row.Seq {
			entries, parts = append(entries, row), append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], string(body+data))
	})
	for i := range entries {
		entries[i].Body = strings.Join(parts[i], "")
	}
	return entries, err
}

func entriesQuery(columns string, shard journal.Shard, which backend.Statement, suffix string) backend.Statement {
	return statement("SELECT "+columns+" FROM stockade_entries"+ofShard+" AND "+which.SQL+suffix,
		append([]any{shard.Sale, shard.Index}, which.Args...)...)
}

func (s *store) EntryIDs(ctx context.Context, shard journal.Shard, seqs []int64) (map[int64]string, error) {
	ids := make(map[int64]string, len(seqs))
	err := s.read(ctx, func(tx *sql.Tx) error {
		var row journal.Entry
		for some := range slices.Chunk(seqs, backend.MaxListed) {
			query := entriesQuery("seq, entry_id", shard, s.db.In("seq", some), "")
			if err := s.each(ctx, tx, query, []any{&row.Seq, &row.ID}, func() { ids[row.Seq] = row.ID }); err != nil {
				return err
			}
		}
		return nil
	})
	return ids, err
}

func (s *store) History(ctx context.Context, shard journal.Shard, order journal.OrderKey) (entries []journal.Entry, err error) {
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor backend.Cursor) error {
		numbers, err := s.locate(ctx, tx, cursor, []journal.OrderKey{order})
		if err != nil || len(numbers) == 0 {
			return err
		}
		seqs, err := s.seqsOfOrder(ctx, tx, numbers[0])
		seqs = slices.DeleteFunc(seqs, func(seq int64) bool { return seq <= cursor.Pruned })
		if err != nil || len(seqs) == 0 {
			return err
		}
		entries, err = s.selectEntries(ctx, tx, shard, s.db.In("seq", seqs))
		return err
	})
	return entries, err
}

func (s *store) seqsOfOrder(ctx context.Context, tx *sql.Tx, number int64) ([]int64, error) {
	var (
		first int64
		later stringOrNull
	)
	query := statement("SELECT first_seq, later_seqs FROM stockade_orders WHERE order_no = ?", number)
	if err := s.one(ctx, tx, query, sql.ErrNoRows, &first, &later); err != nil {
		return nil, err
	}
	// Only the first release wrote to this table.
	seqs, err := selectColumn[int64](ctx, s, tx, statement("SELECT seq FROM stockade_order_history WHERE order_no = ?", number))
	if err != nil {
		return nil, err
	}
	for field := range strings.FieldsSeq(string(later)) {
		seq, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the later_seqs of order_no %d are damaged: %w", number, err)
		}
		seqs = append(seqs, seq)
	}
	return append(seqs, first), nil
}
