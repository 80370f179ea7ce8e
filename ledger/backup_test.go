package ledger_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
)

func TestABackupIsOneWholeFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sqltest.NewSQLite(t), ledger.Config{})
	f.commit(created(order("ann", "1")))
	f.holdCursor("seq = 99") // a commit in progress

	backup := f.on(f.shard)
	backup.dsn = filepath.Join(t.TempDir(), "it's a #backup?.db")
	check(t, f.ledger.Backup(t.Context(), backup.dsn))
	equal(t, len(value(os.ReadDir(filepath.Dir(backup.dsn)))(t)), 1)
	before := value(os.ReadFile(backup.dsn))(t)

	backup = backup.with(ledger.Config{NoMigrate: true})
	equal(t, []any{backup.ID(), backup.cursor().Seq, backup.allOrders(9)}, []any{f.ID(), int64(1), f.allOrders(9)})
	check(t, backup.ledger.Close())

	for _, refused := range []string{backup.dsn, f.dsn, "", filepath.Join(t.TempDir(), "missing", "backup.db")} {
		wantError(t, f.ledger.Backup(t.Context(), refused), stockade.ErrInvalid)
	}
	equal(t, value(os.ReadFile(backup.dsn))(t), before)
	wantText(t, open(t, sqltest.NewPostgres(t), ledger.Config{}).Backup(t.Context(), "backup.db"), "pg_dump")
}
