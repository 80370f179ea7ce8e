package sqltest

import (
	"os/exec"
	"strconv"
	"syscall"
)

const postgresDSN = "postgres://postgres@%s/%s?sslmode=disable"

// StartPostgres starts a PostgreSQL server with its default durability. The
// arguments are those of postgres: StartPostgres(t, "-c", "shared_buffers=1GB").
func StartPostgres(tb TB, args ...string) *Server {
	tb.Helper()
	s := newServer(tb)
	run(tb, s.unprivileged(postgresProgram(tb, "initdb"),
		"--pgdata=data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))
	s.command = append([]string{
		postgresProgram(tb, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port),
		"-c", "unix_socket_directories=", "-c", "max_connections=500",
	}, args...)
	s.dsnFormat, s.adminName = postgresDSN, "postgres"
	// SIGKILL would end the postmaster alone, and leave its backends committing.
	s.stop, s.crash = syscall.SIGINT, syscall.SIGQUIT
	s.Restart()
	return s
}

func postgresProgram(tb TB, name string) string {
	tb.Helper()
	return findProgram(tb, "/usr/lib/postgresql/*/bin/"+name, name,
		"/opt/homebrew/opt/postgresql*/bin/"+name, "/usr/local/opt/postgresql*/bin/"+name)
}

func backUpPostgres(tb TB, dsn, target, file string) (restore func()) {
	tb.Helper()
	run(tb, exec.Command(postgresProgram(tb, "pg_dump"), "--no-sync", "--file", file, dsn))
	return func() {
		tb.Helper()
		run(tb, exec.Command(postgresProgram(tb, "psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--single-transaction",
			"--command", "DROP SCHEMA public CASCADE; CREATE SCHEMA public", "--file", file, target))
	}
}
