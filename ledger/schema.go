package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// ErrNeedsMigration means that a ledger was opened with Config.NoMigrate, and that
// its tables are missing or older than this program. It matches stockade.ErrInvalid.
var ErrNeedsMigration = engine.NewError(engine.ErrInvalid, "needs_migration", "the ledger's tables must first be created or updated")

var errNoID = errors.New("the table stockade_ledger is empty")

// prepare brings the schema up to date and reads the ledger's id. If there is
// nothing to do it only reads, so it needs no lock and no right to change tables.
func (s *store) prepare(ctx context.Context, mayMigrate bool) error {
	if err := s.readers.PingContext(ctx); err != nil {
		return err
	}
	if s.db.CheckLocation != nil {
		if err := s.db.CheckLocation(ctx, s.readers); err != nil {
			return err
		}
	}
	files, err := fs.Sub(s.db.Migrations, "migrations")
	if err != nil {
		return err
	}
	migrations, err := goose.NewProvider(s.db.Goose, s.writers, files,
		goose.WithTableName(backend.VersionTable), goose.WithDisableGlobalRegistry(true),
		goose.WithIsolateDDL(s.db.OneWriter)) // its lock is a transaction already, so goose must begin none
	if err != nil {
		return err
	}
	sources := migrations.ListSources()
	latest := sources[len(sources)-1].Version

	if version, err := s.readVersion(ctx, s.readers); err == nil && version.Int64 >= latest {
		if err := refuseNewer(version.Int64, latest); err != nil {
			return err
		}
		if s.id, err = s.readID(ctx, s.readers); !errors.Is(err, errNoID) {
			return err
		}
	}
	if !mayMigrate {
		return s.explainOldSchema(ctx, latest)
	}
	return s.db.Exclusively(ctx, s.writers, s.readers, func() error {
		if err := s.migrate(ctx, migrations, latest); err != nil {
			return err
		}
		return s.ensureID(ctx)
	})
}

// explainOldSchema tells tables that are missing or old from an outage.
func (s *store) explainOldSchema(ctx context.Context, latest int64) error {
	var tables int
	if err := s.one(ctx, s.readers, statement(s.db.CountTables, backend.VersionTable), sql.ErrNoRows, &tables); err != nil {
		return err
	}
	if tables == 0 {
		return fmt.Errorf("%w: the database has none", ErrNeedsMigration)
	}
	version, err := s.readVersion(ctx, s.readers)
	switch {
	case err != nil:
		return err
	case version.Int64 < latest:
		return fmt.Errorf("%w: they are at version %d, and this program needs version %d", ErrNeedsMigration, version.Int64, latest)
	}
	return fmt.Errorf("%w: %w", ErrNeedsMigration, errNoID)
}

func (s *store) migrate(ctx context.Context, migrations *goose.Provider, latest int64) error {
	// An error here is a missing table, or one that goose meets again and reports.
	version, err := s.readVersion(ctx, s.writers)
	if err == nil && !version.Valid {
		// A process died between creating the table and its first row, which goose requires.
		if _, err := s.writers.ExecContext(ctx, "DROP TABLE "+backend.VersionTable); err != nil {
			return err
		}
	}
	if err := refuseNewer(version.Int64, latest); err != nil {
		return err
	}
	if _, err := migrations.Up(ctx); err != nil {
		return fmt.Errorf("create or update its tables: %w", err)
	}
	return nil
}

func refuseNewer(version, latest int64) error {
	if version <= latest {
		return nil
	}
	return engine.Invalidf("the ledger's tables are at version %d, and this program knows only up to version %d: upgrade Stockade", version, latest)
}

func (s *store) readVersion(ctx context.Context, q querier) (version sql.NullInt64, err error) {
	err = s.one(ctx, q, statement("SELECT MAX(version_id) FROM "+backend.VersionTable), sql.ErrNoRows, &version)
	return version, err
}

func (s *store) readID(ctx context.Context, q querier) (id string, err error) {
	err = s.one(ctx, q, statement("SELECT ledger_id FROM stockade_ledger"), errNoID, &id)
	return id, err
}

func (s *store) ensureID(ctx context.Context) (err error) {
	if s.id, err = s.readID(ctx, s.writers); !errors.Is(err, errNoID) {
		return err
	}
	s.id = rand.Text()
	_, err = s.writers.ExecContext(ctx, s.db.Bind("INSERT INTO stockade_ledger (only_row, ledger_id, numbered_shards) VALUES (1, ?, 0)"), s.id)
	return err
}
