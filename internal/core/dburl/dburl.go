// Package dburl parses the URL of a database server without ever quoting its password.
package dburl

import (
	"net/url"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Parse returns an error that matches ErrInvalid if the URL is malformed.
func Parse(dsn string) (*url.URL, error) {
	// The parser's message would quote the password. An unescaped / ? or # in one
	// would move part of it to where it is not known to be secret.
	parsed, err := url.Parse(dsn)
	if err == nil {
		_, err = url.ParseQuery(parsed.RawQuery)
	}
	if err != nil || parsed.Opaque != "" || strings.Contains(dsn, "#") || strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return nil, engine.Invalidf("the database URL is malformed; it looks like postgres://user:password@host:5432/database " +
			"or mysql://user:password@host:3306/database, with any of @ / ? # %% in a password or option percent-encoded")
	}
	return parsed, nil
}
