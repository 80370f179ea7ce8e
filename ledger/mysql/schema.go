package mysql

import (
	"embed"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

//go:embed migrations
var migrations embed.FS

// Schema returns SQL for the mysql client that brings the ledger's tables from a version,
// or 0 for none, to this program's. Afterwards Open needs no right to change tables.
func Schema(fromVersion int) (string, error) {
	return backend.Script{
		Migrations:     migrations,
		VersionColumns: "id BIGINT UNSIGNED PRIMARY KEY AUTO_INCREMENT, version_id BIGINT NOT NULL, is_applied BOOLEAN NOT NULL, tstamp TIMESTAMP NULL DEFAULT NOW()",
		RandomID:       "REPLACE(UUID(), '-', '')",
	}.From(fromVersion)
}
