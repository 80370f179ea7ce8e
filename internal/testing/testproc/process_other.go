//go:build !linux

package testproc

import "os/exec"

// Only Linux has a parent-death signal.
func dieWithParent(*exec.Cmd) {}
