package sqltest

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// The methods in this file are for PostgreSQL.

func databaseName(dsn string) string { return parse(dsn).Path[1:] }

// Clone copies a database into a new one, and returns its DSN. It ends the original's connections.
func (s *Server) Clone(dsn string) string {
	s.tb.Helper()
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	s.shutOut(databaseName(dsn))
	must(s.tb, s.exec("CREATE DATABASE "+name+" TEMPLATE "+databaseName(dsn)))
	s.letIn(databaseName(dsn))
	return fmt.Sprintf(s.dsnFormat, s.Addr, name)
}

// Swap ends the connections to two databases, and gives each the other's name.
func (s *Server) Swap(dsn, otherDSN string) {
	s.tb.Helper()
	one, other := databaseName(dsn), databaseName(otherDSN)
	s.shutOut(one)
	s.shutOut(other)
	must(s.tb, s.exec(fmt.Sprintf(
		"ALTER DATABASE %[1]s RENAME TO %[1]s_aside; ALTER DATABASE %[2]s RENAME TO %[1]s; ALTER DATABASE %[1]s_aside RENAME TO %[2]s", one, other)))
	s.letIn(one)
	s.letIn(other)
}

// Drop removes a database, whoever is connected.
func (s *Server) Drop(dsn string) {
	s.tb.Helper()
	must(s.tb, s.exec("DROP DATABASE "+databaseName(dsn)+" WITH (FORCE)"))
}

func (s *Server) shutOut(name string) {
	s.tb.Helper()
	must(s.tb, s.exec("ALTER DATABASE "+name+" ALLOW_CONNECTIONS false"))
	// A connection that was being made meanwhile shows up late.
	must(s.tb, testproc.Poll(context.Background(), func() error {
		return s.exec(`DO $$ BEGIN
			IF (SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = '` + name + `') > 0 THEN
				RAISE 'there are still connections';
			END IF;
		END $$`)
	}))
}

func (s *Server) letIn(name string) {
	s.tb.Helper()
	must(s.tb, s.exec("ALTER DATABASE "+name+" ALLOW_CONNECTIONS true"))
}

// Switchover restarts the server, and leaves behind what a switchover does: a former
// primary on another port, which only reads and gets no more changes. It lasts as long as tb.
func (s *Server) Switchover(tb TB) (former *Server) {
	tb.Helper()
	former = newServer(tb)
	former.dsnFormat, former.adminName, former.stop, former.crash = s.dsnFormat, s.adminName, s.stop, s.crash
	former.command = append(slices.Clone(s.command), "-p", strconv.Itoa(former.port))
	s.Stop()
	run(tb, exec.Command("cp", "-Rp", filepath.Join(s.dir, "data"), former.dir))
	s.Restart()
	former.RestartReadOnly()
	return former
}
