package ledger

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

const saleColumns = "sale_id, name, key_prefix, durability, shards"

func saleTargets(sale *journal.Sale) []any {
	return []any{&sale.ID, &sale.Name, &sale.Prefix, &sale.Durability, &sale.Shards}
}

func (s *store) Create(ctx context.Context, sale journal.Sale) (journal.Sale, error) {
	err := s.write(ctx, func(tx *sql.Tx) error {
		earlierShards, err := s.lockNames(ctx, tx)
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
		sales, cursors := &backend.Rows{Table: salesTable}, &backend.Rows{Table: cursorsTable}
		sales.Add().Integer(sale.ID).Text(sale.Name).Text(sale.Name).Text(sale.Prefix).Text(sale.Durability).
			Integer(int64(sale.Shards)).Time(time.Now())
		for shard := range int64(sale.Shards) {
			cursors.Add().Integer(sale.ID).Integer(shard).Integer((earlierShards + shard + 1) * ordersPerShard)
		}
		var batch backend.Batch
		batch.Insert(sales, cursors)
		batch.Update("UPDATE stockade_ledger SET shards = shards + ? WHERE only_row = 1", sale.Shards)
		return s.db.Write(ctx, tx, &batch)
	})
	if err != nil {
		return journal.Sale{}, err
	}
	return sale, nil
}

// lockNames makes those who take or free a name queue, where the unique index
// alone could deadlock them. It returns how many shards were ever created.
func (s *store) lockNames(ctx context.Context, tx *sql.Tx) (shards int64, err error) {
	err = s.one(ctx, tx, statement("SELECT shards FROM stockade_ledger WHERE only_row = 1"+s.db.ForUpdate), errNoID, &shards)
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

func (s *store) List(ctx context.Context) (sales []journal.Sale, err error) {
	var row journal.Sale
	query := statement("SELECT " + saleColumns + " FROM stockade_sales WHERE live_name IS NOT NULL ORDER BY live_name")
	err = s.each(ctx, s.readers, query, saleTargets(&row), func() { sales = append(sales, row) })
	return sales, err
}

func (s *store) Delete(ctx context.Context, sale int64) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := s.lockNames(ctx, tx); err != nil {
			return err
		}
		var batch backend.Batch
		batch.Update("UPDATE stockade_cursors SET deleted = TRUE WHERE sale_id = ?", sale)
		batch.Update("UPDATE stockade_sales SET live_name = NULL, deleted_at = ? WHERE sale_id = ? AND deleted_at IS NULL",
			s.db.Time(time.Now()), sale)
		return s.db.Write(ctx, tx, &batch)
	})
}
