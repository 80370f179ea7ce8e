package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// A longer body takes several rows, to stay below MySQL's max_allowed_packet.
const maxPartBytes = 256 << 10

// maxListed bounds the keys or numbers in one statement.
const maxListed = 1000

// addEntries also moves the cursor to the last entry.
func addEntries(batch *backend.Batch, shard journal.Shard, cursor *cursorRow, entries []journal.Entry) error {
	rows := &backend.Rows{Table: entriesTable}
	for _, entry := range entries {
		if entry.Seq != cursor.Seq+1 {
			return fmt.Errorf("entry %d cannot follow entry %d", entry.Seq, cursor.Seq)
		}
		cursor.Seq, cursor.EntryID = entry.Seq, entry.ID
		for part, rest := int64(0), entry.Body; part == 0 || rest != ""; part++ {
			size := partSize(rest)
			rows.Add().Integer(shard.Sale).Integer(int64(shard.Index)).Integer(entry.Seq).Integer(part).Text(entry.ID).Text(rest[:size])
			rest = rest[size:]
		}
	}
	batch.Insert(rows)
	return nil
}

// partSize cuts between characters, since each part must be valid text.
func partSize(body string) int {
	if len(body) <= maxPartBytes {
		return len(body)
	}
	size := maxPartBytes
	for size > maxPartBytes-utf8.UTFMax && !utf8.RuneStart(body[size]) {
		size--
	}
	return size
}

func (s *store) Entries(ctx context.Context, shard journal.Shard, after int64, limit int) (entries []journal.Entry, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		entries, err = s.selectEntries(ctx, tx, shard, statement("seq > ? AND seq <= ?", after, after+int64(limit)))
		return err
	})
	return entries, err
}

func (s *store) selectEntries(ctx context.Context, tx *sql.Tx, shard journal.Shard, which backend.Statement) ([]journal.Entry, error) {
	var (
		entries []journal.Entry
		parts   [][]string
		row     journal.Entry
	)
	query := entriesQuery("seq, entry_id, body", shard, which, " ORDER BY seq, part")
	err := s.each(ctx, tx, query, []any{&row.Seq, &row.ID, &row.Body}, func() {
		if len(entries) == 0 || entries[len(entries)-1].Seq != row.Seq {
			entries, parts = append(entries, row), append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], row.Body)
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
		for some := range slices.Chunk(seqs, maxListed) {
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
	err = s.readShard(ctx, shard, func(tx *sql.Tx, cursor cursorRow) error {
		numbers, err := s.locate(ctx, tx, shard, cursor, []journal.OrderKey{order})
		if err != nil || numbers[0] == 0 {
			return err
		}
		var (
			seqs []int64
			seq  int64
		)
		query := statement("SELECT first_seq FROM stockade_orders WHERE order_no = ?"+
			" UNION ALL SELECT seq FROM stockade_order_history WHERE order_no = ?", numbers[0], numbers[0])
		if err := s.each(ctx, tx, query, []any{&seq}, func() { seqs = append(seqs, seq) }); err != nil {
			return err
		}
		entries, err = s.selectEntries(ctx, tx, shard, s.db.In("seq", seqs))
		return err
	})
	return entries, err
}
