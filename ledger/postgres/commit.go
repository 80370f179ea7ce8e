package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// commitSettings last until the end of the transaction. They are those of beginWrite,
// and one plan for each statement, since planning takes longer than a small commit.
const commitSettings = `SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
	set_config('plan_cache_mode', 'force_generic_plan', true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

// The server's error codes.
const (
	invalidText          = "22P02"
	readOnlyTransaction  = "25006"
	serializationFailure = "40001"
)

var allBinary = []int16{pgx.BinaryFormatCode}

// Commit takes one round trip. One statement takes all the locks, and starts only once the
// server has all its values, so a client that goes silent halfway holds up nobody.
func (dialect) Commit(ctx context.Context, pooled *sql.Conn, batch *backend.Batch) (moved backend.Cursors, err error) {
	err = pooled.Raw(func(driverConn any) error {
		c := driverConn.(conn)
		if moved, err = c.commit(ctx, batch); err == nil {
			return nil
		}
		failure, isServers := errors.AsType[*pgconn.PgError](err)
		switch {
		case !isServers:
		case failure.Code == readOnlyTransaction:
			return c.dropNotPrimary(ctx)
		case failure.Code == serializationFailure:
			moved = nil // a stricter default isolation level has passed over all of them
			return nil
		case failure.Code == invalidText && strings.Contains(failure.Message, missingRow):
			_, what, _ := strings.Cut(failure.Message, missingRow)
			return errors.New("a row that has changed" + missingRow + strings.TrimSuffix(what, `"`))
		}
		return c.retryIfClosed(ctx, err)
	})
	return moved, err
}

func (c conn) commit(ctx context.Context, batch *backend.Batch) (backend.Cursors, error) {
	var pipeline pgconn.Batch // it ends with one Sync, which makes it one transaction
	if err := c.queue(ctx, &pipeline, commitSettings, nil); err != nil {
		return nil, err
	}
	l := layoutOf(batch)
	if err := c.queue(ctx, &pipeline, commitStatement(batch, l), commitValues(batch, l)); err != nil {
		return nil, err
	}
	session := c.Conn.Conn()
	results := session.PgConn().ExecBatch(ctx, &pipeline)
	moved := backend.Cursors{}
	var scanErr error
	for result := 0; results.NextResult(); result++ {
		if result == 0 {
			_, _ = results.ResultReader().Close() // results.Close repeats its error
			continue
		}
		var row backend.Cursor
		_, scanErr = pgx.ForEachRow(pgx.RowsFromResultReader(session.TypeMap(), results.ResultReader()), row.Targets(), func() error {
			moved[row.Shard] = row
			return nil
		})
	}
	// Close waits for the transaction's end.
	if err := results.Close(); err != nil {
		return nil, err
	}
	if scanErr != nil {
		return nil, fmt.Errorf("read the cursors: %w", scanErr)
	}
	return moved, nil
}

func (c conn) queue(ctx context.Context, pipeline *pgconn.Batch, query string, values [][]byte) error {
	if !c.keepsPrepared {
		pipeline.ExecParams(query, values, nil, allBinary, allBinary)
		return nil
	}
	name, err := c.prepare(ctx, query)
	if err == nil {
		pipeline.ExecPrepared(name, values, allBinary, allBinary)
	}
	return err
}

const (
	// maxPrepared bounds the memory that a session's plans take on the server.
	maxPrepared = 64
	preparedKey = "stockade.prepared"
)

// prepare returns the name of a query's statement. Only the first call for a query asks the server.
func (c conn) prepare(ctx context.Context, query string) (string, error) {
	session := c.Conn.Conn()
	kept, ok := session.PgConn().CustomData()[preparedKey].(map[string]bool)
	if !ok {
		kept = map[string]bool{}
		session.PgConn().CustomData()[preparedKey] = kept
	}
	kept[query] = true
	for other := range kept {
		if len(kept) <= maxPrepared {
			break
		}
		if isInUse := other == query || other == commitSettings; isInUse {
			continue
		}
		delete(kept, other)
		if err := session.Deallocate(ctx, other); err != nil {
			return "", err
		}
	}
	prepared, err := session.Prepare(ctx, query, query)
	if err != nil {
		return "", err
	}
	return prepared.Name, nil
}
