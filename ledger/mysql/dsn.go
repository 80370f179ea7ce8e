package mysql

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/stockade-go/stockade/internal/core/dburl"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// newConnector changes the options.
func newConnector(options *mysql.Config) (connector, error) {
	if options.DBName == "" {
		return connector{}, engine.Invalidf("the MySQL URL names no database; it looks like mysql://user:password@host:3306/database")
	}
	if err := applySSLOptions(options); err != nil {
		return connector{}, engine.Invalidf("the MySQL URL: %w", err)
	}
	variables := slices.Sorted(maps.Keys(options.Params))
	for _, name := range variables {
		if !variableName.MatchString(name) {
			return connector{}, engine.Invalidf("the MySQL URL has the unknown option %q", name)
		}
	}
	options.InterpolateParams, options.MultiStatements = true, true
	options.ParseTime, options.Loc = true, time.UTC
	options.RejectReadOnly = true // after a failover, reconnect to the new primary
	options.MaxAllowedPacket = 0  // ask the server
	options.Timeout = cmp.Or(options.Timeout, backend.ConnectTimeout)
	options.Logger = &mysql.NopLogger{} // it would repeat the errors that it returns
	if err := options.Apply(mysql.Charset("utf8mb4", "")); err != nil {
		return connector{}, engine.Invalidf("the MySQL URL: %w", err)
	}
	base, err := mysql.NewConnector(options)
	if err != nil {
		return connector{}, engine.Invalidf("the MySQL URL: %w", err)
	}
	return connector{Connector: base, timeout: options.Timeout, variables: variables, address: cmp.Or(options.Addr, "127.0.0.1:3306") + "/" + options.DBName}, nil
}

var variableName = regexp.MustCompile(`^[\w.@]+$`)

// The server's errors for a SET with a bad name or value.
var badVariableErrors = []uint16{1054, 1064, 1193, 1229, 1231, 1232, 1238, 1298}

// explainVariables replaces the server's message, which may quote a misnamed password.
func explainVariables(err error, variables []string) error {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok || len(variables) == 0 || !slices.Contains(badVariableErrors, failure.Number) {
		return err
	}
	return engine.Invalidf("the MySQL URL has an unknown option or a bad value among %s: "+
		"go-sql-driver/mysql has no such options, and the server refused them as variables (error %d)",
		strings.Join(variables, ", "), failure.Number)
}

func parse(dsn string) (*mysql.Config, error) {
	if strings.Contains(dsn, "?strict=") || strings.Contains(dsn, "&strict=") {
		return nil, engine.Invalidf("the MySQL driver no longer has the option strict") // and would panic
	}
	if !strings.Contains(dsn, "://") {
		options, err := mysql.ParseDSN(dsn)
		if err != nil {
			// The driver's message may quote a misplaced password.
			return nil, engine.Invalidf("the MySQL DSN is malformed; it looks like user:password@tcp(host:3306)/database")
		}
		return options, nil
	}
	parsed, err := dburl.Parse(dsn)
	if err != nil {
		return nil, err
	}
	if parsed.Scheme != "mysql" && parsed.Scheme != "mariadb" {
		return nil, engine.Invalidf("a MySQL URL starts with mysql:// or mariadb://, not %s://", parsed.Scheme)
	}
	query := parsed.Query()
	address := "tcp(" + parsed.Host + ")"
	if socket := query.Get("socket"); socket != "" {
		address = "unix(" + socket + ")"
	} else if parsed.Hostname() == "" || strings.ContainsAny(parsed.Host, "()") {
		return nil, engine.Invalidf("the MySQL URL needs a plain host; it looks like mysql://user:password@host:3306/database")
	}
	// The driver would send these to the server as variables, and its error would quote them.
	password, _ := parsed.User.Password()
	user, password := cmp.Or(query.Get("user"), parsed.User.Username()), cmp.Or(query.Get("password"), password)
	for _, taken := range []string{"socket", "user", "password"} {
		query.Del(taken)
	}
	options, err := mysql.ParseDSN(address + "/?" + query.Encode())
	if err != nil {
		return nil, engine.Invalidf("the MySQL URL: %w", err)
	}
	options.User, options.Passwd, options.DBName = user, password, strings.TrimPrefix(parsed.Path, "/")
	return options, nil
}
