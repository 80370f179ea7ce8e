//go:build !unix

package testproc

import (
	"errors"
	"os/exec"
)

const needsUnix = "test servers need Linux or macOS"

// Pause needs Linux or macOS.
func (*Process) Pause() { panic(needsUnix) }

// Resume needs Linux or macOS.
func (*Process) Resume() { panic(needsUnix) }

// Unprivileged needs Linux or macOS.
func Unprivileged(*exec.Cmd, string) error { return errors.New(needsUnix) }
