package postgres

import (
	"context"
	"database/sql"
	"regexp"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const selectSchemas = `SELECT current_setting('search_path'), COALESCE(current_schema(), ''), COALESCE((
	SELECT n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.oid = to_regclass('stockade_ledger')), '')`

// checkSearchPath refuses a search_path that leads past its first schema. The
// ledger there may be another service's, or this one's: adopting it and starting
// an empty one are both unsafe.
func checkSearchPath(ctx context.Context, db *sql.DB) error {
	var path, current, holder string
	if err := db.QueryRowContext(ctx, selectSchemas).Scan(&path, &current, &holder); err != nil {
		return err
	}
	// PostgreSQL's default path starts with $user, a schema that seldom exists.
	if first := firstSchema(path); first != current && first != "$user" {
		return engine.Invalidf("the search_path starts with the schema %q, which does not exist or which this user may not use: "+
			"create it, or start the search_path with the ledger's schema", first)
	}
	if holder != "" && holder != current {
		return engine.Invalidf("the search_path starts with the schema %[1]q, which has no ledger, and goes on to %[2]q, which has one: "+
			"set search_path=%[2]s to use that ledger, or start once with search_path=%[1]s alone to create another", current, holder)
	}
	return nil
}

var leadingName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^,\s]*))`)

func firstSchema(path string) string {
	match := leadingName.FindStringSubmatch(path)
	quoted, bare := match[1], match[2]
	return strings.ReplaceAll(quoted, `""`, `"`) + strings.ToLower(bare)
}
