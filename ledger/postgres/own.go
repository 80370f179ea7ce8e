package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// OpenConnector is Open with connections that you make, as for short-lived passwords, a
// dialer or a tracer. The connector must come from GetConnector in pgx's package stdlib.
// Behind PgBouncer, set its DefaultQueryExecMode to pgx.QueryExecModeCacheDescribe.
func OpenConnector(ctx context.Context, connector driver.Connector, config ledger.Config) (*ledger.Ledger, error) {
	if connector == nil {
		return nil, engine.Invalidf("the connector is nil")
	}
	return openOwn(ctx, connector, false, config)
}

// OpenPool is OpenConnector on a pool that you also use, and close after the ledger.
// A connection is borrowed only for one transaction, and no setting outlasts that.
//
// The ledger borrows at most config.MaxConnections at once, and never more than the
// pool's MaxConns. Commits wait, and orders with them, while your own work has them all.
func OpenPool(ctx context.Context, pool *pgxpool.Pool, config ledger.Config) (*ledger.Ledger, error) {
	if pool == nil {
		return nil, engine.Invalidf("the pool is nil")
	}
	size, needed := int(pool.Config().MaxConns), 2+len(config.Hooks)
	if config.OnCommit != nil {
		needed++
	}
	if size < needed {
		return nil, engine.Invalidf("the pool's MaxConns is %d, but the ledger needs %d: two, and one for each hook", size, needed)
	}
	if config.MaxConnections == 0 {
		config.MaxConnections = backend.DefaultMaxConnections
	}
	config.MaxConnections = min(config.MaxConnections, size)
	return openOwn(ctx, stdlib.GetPoolConnector(pool), true, config)
}

func openOwn(ctx context.Context, connector driver.Connector, borrowed bool, config ledger.Config) (*ledger.Ledger, error) {
	connections := ownConnector{connector}
	first, err := connections.Connect(ctx)
	if errors.Is(err, engine.ErrInvalid) {
		return nil, err
	}
	if err != nil {
		return nil, engine.Unavailable(fmt.Errorf("open the ledger: %w", err))
	}
	database := newDatabase(connections, first.(conn).Conn.Conn().Config())
	database.Borrowed = borrowed
	_ = first.Close()
	return ledger.New(ctx, database, config)
}

// ownConnector checks each of the user's sessions when it first sees it.
type ownConnector struct{ driver.Connector }

// keepsPreparedKey marks a session that was checked.
const keepsPreparedKey = "stockade.keepsPrepared"

func (c ownConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	pgxConn, ok := opened.(*stdlib.Conn)
	if !ok {
		_ = opened.Close()
		return nil, engine.Invalidf("the connector makes a %T, but must come from pgx's stdlib.GetConnector", opened)
	}
	session, notes := conn{Conn: pgxConn}, pgxConn.Conn().PgConn().CustomData()
	if notes[keepsPreparedKey] == nil {
		if err := session.checkOwn(ctx); err != nil {
			_ = session.Close()
			return nil, err
		}
		notes[keepsPreparedKey] = session.keepsPrepared
	}
	session.keepsPrepared = notes[keepsPreparedKey] == true
	return session, nil
}

func (c *conn) checkOwn(ctx context.Context) error {
	if err := checkEncoding(ctx, c.Conn.Conn()); err != nil {
		return err
	}
	c.keepsPrepared = c.Conn.Conn().Config().DefaultQueryExecMode == pgx.QueryExecModeCacheStatement
	isDirect, err := c.isDirect(ctx)
	if err == nil && c.keepsPrepared && !isDirect {
		return engine.Invalidf("the connections go through a pooler, which may not keep prepared statements: " +
			"set DefaultQueryExecMode to pgx.QueryExecModeCacheDescribe")
	}
	return err
}
