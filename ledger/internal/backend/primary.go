package backend

import "database/sql/driver"

// ErrNotPrimary is a connection's error when its server takes no writes, and so
// may lack the latest commits. It matches driver.ErrBadConn: the pool drops the
// connection and repeats the call, in the end on a new one.
var ErrNotPrimary error = notPrimary{}

type notPrimary struct{}

func (notPrimary) Error() string {
	return "the server is read-only, and a replica or former primary would answer from the past"
}

func (notPrimary) Is(target error) bool { return target == driver.ErrBadConn }
