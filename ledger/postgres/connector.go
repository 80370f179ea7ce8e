package postgres

import (
	"cmp"
	"context"
	"database/sql/driver"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// connector makes connections that keep statements prepared, unless they go
// through a pooler, which may give each transaction another session.
type connector struct {
	direct, pooled driver.Connector
	mayPrepare     bool // unless the URL says otherwise
	behindPooler   atomic.Bool
}

func newConnector(options pgx.ConnConfig) *connector {
	direct := stdlib.GetConnector(options, stdlib.OptionAfterConnect(checkEncoding))
	mayPrepare := options.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement
	if mayPrepare {
		// Still one round trip for a statement, but nothing stays in the session.
		options.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return &connector{mayPrepare: mayPrepare, direct: direct, pooled: stdlib.GetConnector(options, stdlib.OptionAfterConnect(checkEncoding))}
}

func (c *connector) Driver() driver.Driver { return c.direct.Driver() }

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	if !c.behindPooler.Load() {
		opened, err := c.direct.Connect(ctx)
		if err != nil {
			return nil, err
		}
		session := conn{Conn: opened.(*stdlib.Conn), keepsPrepared: c.mayPrepare}
		isDirect, err := session.isDirect(ctx)
		if isDirect {
			return session, nil
		}
		_ = session.Close()
		if err != nil {
			return nil, err
		}
		c.behindPooler.Store(true)
	}
	opened, err := c.pooled.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn{Conn: opened.(*stdlib.Conn)}, nil
}

// isDirect relies on the process id in the server's greeting. A pooler makes
// one up, since no one process serves its client.
func (c conn) isDirect(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Conn.Conn().Config().ConnectTimeout, backend.ConnectTimeout))
	defer cancel()
	pid, err := c.lastValue(ctx, "SELECT pg_backend_pid()")
	return pid == strconv.FormatUint(uint64(c.Conn.Conn().PgConn().PID()), 10), err
}
