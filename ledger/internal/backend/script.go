package backend

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// VersionTable has a row for each migration that is done.
const VersionTable = "stockade_migrations"

// Script is how a database's own client can do what opening a ledger does.
type Script struct {
	Migrations fs.FS // holds the directory "migrations"
	// Begin and Commit stand around the rest.
	Begin, Commit string
	// VersionColumns are those that goose gives VersionTable.
	VersionColumns string
	// RandomID is an expression for letters and digits. One script may make several ledgers.
	RandomID string
}

var gooseAnnotation = regexp.MustCompile(`(?m)^-- \+goose.*\n`)

// From returns the SQL that brings the tables from a version, or 0 for none, to the latest.
func (s Script) From(version int) (string, error) {
	files, err := fs.Glob(s.Migrations, "migrations/*.sql")
	if err != nil {
		return "", err
	}
	if version < 0 || version > len(files) {
		return "", engine.Invalidf("the schema's version must be from 0, for no tables, to %d, not %d", len(files), version)
	}
	var script strings.Builder
	record := func(version int) {
		fmt.Fprintf(&script, "\nINSERT INTO %s (version_id, is_applied) VALUES (%d, TRUE);\n\n", VersionTable, version)
	}
	script.WriteString(s.Begin)
	if version == 0 {
		fmt.Fprintf(&script, "CREATE TABLE IF NOT EXISTS %s (%s);\n", VersionTable, s.VersionColumns)
		record(0)
	}
	for i := version; i < len(files); i++ {
		migration, err := fs.ReadFile(s.Migrations, files[i])
		if err != nil {
			return "", err
		}
		script.Write(gooseAnnotation.ReplaceAll(migration, nil))
		record(i + 1)
	}
	if version == 0 {
		fmt.Fprintf(&script, "INSERT INTO stockade_ledger (only_row, ledger_id, numbered_shards) VALUES (1, %s, 0);\n", s.RandomID)
	}
	return script.String() + s.Commit, nil
}
