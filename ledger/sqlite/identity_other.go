//go:build !unix

package sqlite

import (
	"cmp"
	"os"
	"path/filepath"
)

// identity is the same for every path that leads to the file by links.
func (f *file) identity() string {
	host, _ := os.Hostname()
	target, _ := filepath.EvalSymlinks(f.path)
	return host + " " + cmp.Or(target, f.path)
}
