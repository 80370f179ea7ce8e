// Package ledgerdsn opens the ledger that the CLI's --db names.
package ledgerdsn

import (
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/stockade-go/stockade/internal/core/dburl"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/mysql"
	"github.com/stockade-go/stockade/ledger/postgres"
	"github.com/stockade-go/stockade/ledger/sqlite"
)

// notAPath matches what was meant for a server or a driver. Taken for a path, it
// would put the sale's orders into a new file, named with the password.
var notAPath = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`://`,
	`^\s*[a-z][a-z0-9+._-]+:`,  // a scheme, host:port or user:password, but no drive letter
	`^[^/\\]*:[^/\\]*@`,        // user:password@host
	`^[^/\\]*@/`,               // user@/database
	`(^|@)(tcp[46]?|unix)\(`,   // go-sql-driver/mysql
	`^[0-9.]+:[0-9]+|^\[.*\]:`, // an address and a port
	`^\s*[a-z_][a-z_ ]*=`,      // libpq, ODBC and ADO.NET
	`\?\w+=`,                   // a driver's options
	`^:memory:`,
	`^\s*$`,
}, "|"))

// IsSQLite reports whether dsn is the path of a SQLite file, which need not exist.
func IsSQLite(dsn string) bool { return !notAPath.MatchString(dsn) }

// Open accepts these. Its errors match ErrInvalid or ErrUnavailable, and hold no password.
//
//	postgres://user:password@host:5432/database, or postgresql://
//	mysql://user:password@host:3306/database, or mariadb://
//	path/to/file.db
func Open(ctx context.Context, dsn string, config ledger.Config) (*ledger.Ledger, error) {
	if IsSQLite(dsn) {
		return sqlite.Open(ctx, dsn, config)
	}
	if scheme, _, isURL := strings.Cut(dsn, "://"); isURL {
		switch strings.ToLower(scheme) {
		case "postgres", "postgresql":
			return postgres.Open(ctx, dsn, config)
		case "mysql", "mariadb":
			return mysql.Open(ctx, dsn, config)
		}
	}
	return nil, engine.Invalidf("the database must be postgres://user:password@host:5432/database, " +
		"mysql://user:password@host:3306/database, or the plain path of a SQLite file, such as ./stockade.db")
}

// Schema returns the SQL that brings the tables from a version, or 0 for none, to this
// program's. The database is postgres, mysql or sqlite, or another scheme that Open takes.
func Schema(database string, fromVersion int) (string, error) {
	switch strings.ToLower(database) {
	case "postgres", "postgresql":
		return postgres.Schema(fromVersion)
	case "mysql", "mariadb":
		return mysql.Schema(fromVersion)
	case "sqlite":
		return sqlite.Schema(fromVersion)
	}
	return "", engine.Invalidf("the kind of database must be postgres, mysql or sqlite")
}

// Describe returns dsn without its credentials and options, for messages.
func Describe(dsn string) string {
	if IsSQLite(dsn) {
		return dsn
	}
	parsed, err := dburl.Parse(dsn)
	if err != nil || parsed.Scheme == "" {
		return "(malformed)"
	}
	// JDBC-style options follow a semicolon.
	path, _, _ := strings.Cut(parsed.Path, ";")
	host, _, _ := strings.Cut(parsed.Host, ";")
	return (&url.URL{Scheme: parsed.Scheme, Host: host, Path: path}).String()
}
