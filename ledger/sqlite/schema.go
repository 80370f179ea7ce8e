package sqlite

import (
	"embed"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

//go:embed migrations
var migrations embed.FS

// Schema returns SQL for sqlite3 that brings the ledger's tables from a version,
// or 0 for none, to this program's. Afterwards Open needs no right to change tables.
func Schema(fromVersion int) (string, error) {
	return backend.Script{
		Migrations:     migrations,
		Begin:          "PRAGMA journal_mode = WAL;\nBEGIN IMMEDIATE;\n\n",
		Commit:         "COMMIT;\n",
		VersionColumns: "id INTEGER PRIMARY KEY AUTOINCREMENT, version_id INTEGER NOT NULL, is_applied INTEGER NOT NULL, tstamp TIMESTAMP DEFAULT (datetime('now'))",
		RandomID:       "hex(randomblob(16))",
	}.From(fromVersion)
}
