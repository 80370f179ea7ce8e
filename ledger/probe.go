package ledger

import (
	"context"
	"database/sql"
	"errors"
)

func (s *store) Ping(ctx context.Context) error {
	id, err := s.readID(ctx, s.readers)
	if err == nil && id != s.id {
		return errors.New("the database now holds another ledger")
	}
	return err
}

// TryWrite changes a row and changes it back, as SQLite and MySQL write nothing for an update to the same value.
func (s *store) TryWrite(ctx context.Context) error {
	const add = "UPDATE stockade_ledger SET numbered_shards = numbered_shards + ? WHERE only_row = 1"
	return s.write(ctx, func(tx *sql.Tx) error {
		if err := s.exec(ctx, tx, add, 1); err != nil {
			return err
		}
		return s.exec(ctx, tx, add, -1)
	})
}
