//go:build unix

package sqlite

import (
	"fmt"
	"os"
	"syscall"
)

// identity is the same for every path to the file, also from another container.
func (f *file) identity() string {
	// A copy of a whole disk has the same device and inode, but another kernel.
	machine, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		host, _ := os.Hostname()
		machine = []byte(host)
	}
	info := f.parts[f.path].Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%s %d %d", machine, info.Dev, info.Ino)
}
