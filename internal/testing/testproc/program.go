package testproc

import (
	"fmt"
	"os"
	"sync"
)

// TB is the part of *testing.T that starting a server needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	TempDir() string
}

// Program is a TB for commands and Example functions. The zero value is ready;
// defer Close.
type Program struct {
	mu       sync.Mutex
	cleanups []func()
}

// Helper does nothing.
func (*Program) Helper() {}

// Cleanup registers f for Close.
func (p *Program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

// Logf prints a line on standard error.
func (*Program) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

// Fatalf prints a line on standard error, cleans up and exits with status 1.
func (p *Program) Fatalf(format string, args ...any) {
	p.Logf(format, args...)
	p.Close()
	os.Exit(1)
}

// TempDir returns a new directory that Close removes.
func (p *Program) TempDir() string {
	dir, err := os.MkdirTemp("", "stockade-")
	if err != nil {
		p.Fatalf("%v", err)
	}
	p.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Close runs the cleanups, last first.
func (p *Program) Close() {
	for f := p.pop(); f != nil; f = p.pop() {
		f()
	}
}

func (p *Program) pop() func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.cleanups) == 0 {
		return nil
	}
	f := p.cleanups[len(p.cleanups)-1]
	p.cleanups = p.cleanups[:len(p.cleanups)-1]
	return f
}
