package testproc

// Scope is a TB that is cleaned up before its parent. A fatal error cleans up both.
type Scope struct {
	Program
	parent TB
}

// NewScope returns a Scope within parent.
func NewScope(parent TB) *Scope {
	s := &Scope{parent: parent}
	parent.Cleanup(s.Close)
	return s
}

// Fatalf is the parent's.
func (s *Scope) Fatalf(format string, args ...any) { s.parent.Fatalf(format, args...) }
