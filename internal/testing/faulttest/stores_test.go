package faulttest

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
)

func isMySQL(dsn string) bool { return strings.HasPrefix(dsn, "mysql:") }

// rowsOf returns the rows of a query as text, sorted.
func rowsOf(t *testing.T, db *sql.DB, query string) (lines []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		must(t, rows.Scan(targets...))
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = value.String
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	must(t, rows.Err())
	slices.Sort(lines)
	return lines
}

func tablesOf(t *testing.T, db *sql.DB, dsn string) []string {
	t.Helper()
	switch {
	case ledgerdsn.IsSQLite(dsn):
		return rowsOf(t, db, "SELECT name FROM sqlite_master WHERE type = 'table'")
	case isMySQL(dsn):
		return rowsOf(t, db, "SHOW TABLES")
	}
	return rowsOf(t, db, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
}

// cloneOf copies a quiet database to a new one on the same server.
func cloneOf(t *testing.T, dsn string) (clone string) {
	t.Helper()
	switch {
	case ledgerdsn.IsSQLite(dsn):
		clone = sqltest.NewSQLite(t)
	case !isMySQL(dsn):
		clone = sqltest.NewPostgres(t)
	default: // whose dumps keep the database's name
		clone = sqltest.NewMySQL(t)
		source, db := dsn[strings.LastIndex(dsn, "/")+1:], sqltest.Open(t, clone)
		for _, table := range tablesOf(t, sqltest.Open(t, dsn), dsn) {
			must(t, errOf(db.Exec(fmt.Sprintf("CREATE TABLE %[2]s LIKE %[1]s.%[2]s", source, table))))
			must(t, errOf(db.Exec(fmt.Sprintf("INSERT INTO %[2]s SELECT * FROM %[1]s.%[2]s", source, table))))
		}
		return clone
	}
	sqltest.Copy(t, dsn, clone)
	return clone
}

// contents returns every row of a database, every field in a Redis, and the count of writes that Redis has had.
func contents(t *testing.T, server *redistest.Server, dsn string) (lines []string) {
	t.Helper()
	db, rdb := sqltest.Open(t, dsn), server.Client()
	defer db.Close()
	for _, table := range tablesOf(t, db, dsn) {
		for _, row := range rowsOf(t, db, "SELECT * FROM "+table) {
			lines = append(lines, table+": "+row)
		}
	}
	keys, err := rdb.Keys(t.Context(), "*").Result()
	must(t, err)
	for _, key := range keys {
		lines = append(lines, "key "+key)
		for field, value := range rdb.HGetAll(t.Context(), key).Val() {
			lines = append(lines, fmt.Sprintf("%s: %s = %s", key, field, value))
		}
	}
	info, err := rdb.InfoMap(t.Context(), "persistence").Result()
	must(t, err)
	lines = append(lines, "writes: "+info["Persistence"]["rdb_changes_since_last_save"])
	slices.Sort(lines)
	return lines
}

// wantSame reports the first few lines that only one of two sorted lists has.
func wantSame(t *testing.T, got, want []string) {
	t.Helper()
	onlyIn := func(these, others []string) []string {
		only := slices.DeleteFunc(slices.Clone(these), func(line string) bool {
			_, found := slices.BinarySearch(others, line)
			return found
		})
		return only[:min(len(only), 5)]
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %d lines, want %d; unwanted are %.200q, and missing are %.200q", len(got), len(want), onlyIn(got, want), onlyIn(want, got))
	}
}
