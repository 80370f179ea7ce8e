package ledger

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

const maxShards = 900_000_000 // of all sales ever, so that order_no fits 63 bits

const saleColumns = "sale_id, name, key_prefix, durability, shards"

func saleTargets(sale *journal.Sale) []any {
	return []any{&sale.ID, &sale.Name, &sale.Prefix, &sale.Durability, &sale.Shards}
}

func (s *store) Create(ctx context.Context, sale journal.Sale) (journal.Sale, error) {
	err := s.write(ctx, func(tx *sql.Tx) error {
		earlierShards, err := s.lockLedger(ctx, tx)
		if err != nil {
			return err
		}
		if existing, err := s.find(ctx, tx, sale.Name); !errors.Is(err, journal.ErrNoSale) {
			sale = existing
			return err
		}
		if earlierShards+int64(sale.Shards) > maxShards {
			return errors.New("the ledger has no order numbers left for another sale")
		}
		return s.insertSale(ctx, tx, sale, earlierShards)
	})
	if err != nil {
		return journal.Sale{}, err
	}
	return sale, nil
}

var cursorsTable = &backend.Table{Name: "stockade_cursors", Columns: columns{integer("order_base"), integer("format")}}

func (s *store) insertSale(ctx context.Context, tx *sql.Tx, sale journal.Sale, earlierShards int64) error {
	const format = 2
	err := s.exec(ctx, tx, "INSERT INTO stockade_sales ("+saleColumns+", live_name, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
		sale.ID, sale.Name, sale.Prefix, sale.Durability, sale.Shards, sale.Name, s.db.Time(time.Now()))
	if err != nil {
		return err
	}
	var cursors []any
	for shard := range int64(sale.Shards) {
		cursors = append(cursors, sale.ID, shard, (earlierShards+shard+1)*backend.OrdersPerShard, format)
	}
	if err := s.exec(ctx, tx, s.insert(cursorsTable, sale.Shards), cursors...); err != nil {
		return err
	}
	return s.exec(ctx, tx, "UPDATE stockade_ledger SET numbered_shards = numbered_shards + ? WHERE only_row = 1", sale.Shards)
}

// lockLedger makes those who take or free a name queue, where a unique index
// alone could deadlock them. It returns how many shards were ever created.
func (s *store) lockLedger(ctx context.Context, tx *sql.Tx) (shards int64, err error) {
	err = s.one(ctx, tx, statement("SELECT numbered_shards FROM stockade_ledger WHERE only_row = 1"+s.db.ForUpdate), errNoID, &shards)
	return shards, err
}

func (s *store) Find(ctx context.Context, name string) (journal.Sale, error) {
	return s.find(ctx, s.readers, name)
}

func (s *store) find(ctx context.Context, q querier, name string) (sale journal.Sale, err error) {
	query := statement("SELECT "+saleColumns+" FROM stockade_sales WHERE live_name = ?", name)
	err = s.one(ctx, q, query, journal.ErrNoSale, saleTargets(&sale)...)
	return sale, err
}

func (s *store) FindByID(ctx context.Context, id int64) (journal.Sale, bool, error) {
	return s.findByID(ctx, s.readers, id)
}

func (s *store) findByID(ctx context.Context, q querier, id int64) (sale journal.Sale, deleted bool, err error) {
	query := statement("SELECT "+saleColumns+", live_name IS NULL FROM stockade_sales WHERE sale_id = ?", id)
	err = s.one(ctx, q, query, journal.ErrNoSale, append(saleTargets(&sale), &deleted)...)
	return sale, deleted, err
}

func (s *store) List(ctx context.Context) (sales []journal.Sale, err error) {
	var row journal.Sale
	query := statement("SELECT " + saleColumns + " FROM stockade_sales WHERE live_name IS NOT NULL ORDER BY live_name")
	err = s.each(ctx, s.readers, query, saleTargets(&row), func() { sales = append(sales, row) })
	return sales, err
}

func (s *store) Delete(ctx context.Context, sale int64, seqs []int64) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := s.lockLedger(ctx, tx); err != nil {
			return err
		}
		// This locks the cursors in the order in which commits do.
		current, err := selectColumn[int64](ctx, s, tx, statement("SELECT seq FROM stockade_cursors WHERE sale_id = ? ORDER BY shard"+s.db.ForUpdate, sale))
		if err != nil || len(current) == 0 {
			return err
		}
		if seqs != nil && !slices.Equal(seqs, current) {
			return journal.ErrMoved
		}
		if err := s.exec(ctx, tx, "UPDATE stockade_cursors SET deleted = TRUE WHERE sale_id = ?", sale); err != nil {
			return err
		}
		return s.exec(ctx, tx, "UPDATE stockade_sales SET live_name = NULL, deleted_at = ? WHERE sale_id = ? AND deleted_at IS NULL",
			s.db.Time(time.Now()), sale)
	})
}
