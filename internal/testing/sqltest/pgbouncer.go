package sqltest

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const pgBouncerConfig = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`

// ThroughPgBouncer starts a PgBouncer in transaction mode in front of the
// PostgreSQL server of dsn, and returns the DSN that goes through it.
func ThroughPgBouncer(tb TB, dsn string) string {
	tb.Helper()
	s, target := newServer(tb), parse(dsn)
	config := fmt.Sprintf(pgBouncerConfig, target.Hostname(), target.Port(), s.port)
	must(tb, os.WriteFile(filepath.Join(s.dir, "pgbouncer.ini"), []byte(config), 0o644))
	must(tb, os.WriteFile(filepath.Join(s.dir, "users.txt"), []byte(`"postgres" ""`+"\n"), 0o644))
	s.command = []string{findProgram(tb, "pgbouncer", "/usr/sbin/pgbouncer"), "pgbouncer.ini"}
	s.dsnFormat, s.adminName = postgresDSN, "postgres"
	s.stop, s.crash = syscall.SIGTERM, os.Kill
	s.Restart()
	return WithAddr(dsn, s.Addr)
}
