//go:build !unix

package testproc

const needsUnix = "test servers need Linux or macOS"

// Pause needs Linux or macOS.
func (*Process) Pause() { panic(needsUnix) }

// Resume needs Linux or macOS.
func (*Process) Resume() { panic(needsUnix) }
