package redistest

import (
	"context"
	"fmt"
	"strings"
)

// Isolate cuts a primary off from its replicas and sentinels, while clients can
// still use it. It denies the commands that only those send, so a restart ends it.
func (s *Server) Isolate() {
	s.tb.Helper()
	s.do("ACL", "SETUSER", "default", "-ping", "-psync", "-sync", "-replicaof", "-slaveof")
	s.do("CLIENT", "KILL", "TYPE", "replica")
}

// Rejoin undoes Isolate.
func (s *Server) Rejoin() {
	s.tb.Helper()
	s.do("ACL", "SETUSER", "default", "+@all")
}

// Fork makes s a second primary with the data that another has now.
func (s *Server) Fork(primary *Server) {
	s.tb.Helper()
	s.do("REPLICAOF", "127.0.0.1", primary.port)
	await(s.tb, s.inSync)
	s.do("REPLICAOF", "NO", "ONE")
}

// Replication returns a field of INFO replication, or "" if the server does not answer.
func (s *Server) Replication(field string) string {
	if s.ping() != nil {
		return ""
	}
	_, rest, _ := strings.Cut(s.admin.Info(context.Background(), "replication").Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// IsPrimary reports whether the server answers and calls itself a primary.
func (s *Server) IsPrimary() bool { return s.Replication("role") == "master" }

func (s *Server) inSync(context.Context) error {
	if s.Replication("master_link_status") != "up" {
		return fmt.Errorf("%s is not in sync with a primary", s.Addr)
	}
	return nil
}
