package backend

import (
	"context"
	"database/sql/driver"
)

// Prepared is the statements that one connection keeps, by their text.
type Prepared map[string]driver.Stmt

// PreparedStatement is what the drivers' statements offer.
type PreparedStatement interface {
	driver.StmtExecContext
	driver.StmtQueryContext
}

// Get returns a query's statement. It returns nil if the connection already keeps
// its limit of others or cannot prepare it; the caller then sends the query itself.
func (p Prepared) Get(ctx context.Context, conn Conn, query string, limit int) PreparedStatement {
	if p[query] == nil && len(p) < limit {
		if statement, err := conn.PrepareContext(ctx, query); err == nil {
			p[query] = statement
		}
	}
	statement, _ := p[query].(PreparedStatement)
	return statement
}
