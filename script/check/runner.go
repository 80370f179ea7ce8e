package check

import (
	"slices"
	"strings"

	"github.com/stockade-go/stockade/script/internal/source"
)

// This file finds what the runner would refuse. See ../lua/guard.lua.

// guarded reports whether the runner would run the script with rollback.
func (c *checker) guarded() bool { return !c.header.NoRollback && !c.library }

// refusalSeverity spares a script with no header, which may be meant for another client.
func (c *checker) refusalSeverity() Severity { return errorIf(c.guarded() && c.header.Tagged) }

func (c *checker) refused(line int, reason, fix string) {
	if c.guarded() {
		c.add(c.refusalSeverity(), line, Rollback, reason+", so script run refuses it", fix+`, or add the header line "-- @rollback off"`)
	}
}

// doubt says, once for a file, that only a run can tell whether the runner refuses something.
func (c *checker) doubt(line int, reason, refused string) {
	if c.guarded() && !c.doubted && !c.ignored[lineRule{line, Rollback}] {
		c.doubted = true
		c.advise(line, Rollback, reason+", and rollback refuses "+refused, "try it with script run --dry-run")
	}
}

func (c *checker) checkRollback(line int, name string) {
	command, known := source.Commands[name]
	if !known {
		c.refused(line, name+" is not a command that can be rolled back", "send it from the client")
	} else if command.Undo != "" && c.header.ReadOnly && c.guarded() {
		c.report(line, Header, name+" writes, but the script is declared read-only", "remove the write or the declaration")
	}
}

var shebangFlags = []string{"allow-cross-slot-keys", "allow-oom", "allow-stale", "no-cluster", "no-writes"}

func (c *checker) checkShebang(text source.File) {
	if text.Shebang == "" {
		return
	}
	if c.library = text.IsLibrary(); c.library {
		c.advise(1, Rollback, "this is a Functions library, so script run refuses it", "install it with FUNCTION LOAD")
		return
	}
	words := strings.Fields(text.Shebang)
	if words[0] != "#!lua" || len(words) > 2 || len(words) == 2 && !strings.HasPrefix(words[1], "flags=") {
		c.report(1, Header, "Redis does not take the line "+printable(text.Shebang), "write #!lua or #!lua flags=…, or remove it")
		return
	}
	for _, flag := range text.Flags() {
		if !slices.Contains(shebangFlags, flag) {
			c.report(1, Header, "Redis has no flag "+printable(flag), "use "+strings.Join(shebangFlags, ", "))
		}
	}
}

// checkCode takes a reply that is spelled out. With any @code, the runner refuses the undeclared ones.
func (c *checker) checkCode(line int, reply string) {
	strict := slices.ContainsFunc(c.header.Codes, func(code source.Code) bool { return !code.Refusal })
	declared := slices.ContainsFunc(c.header.Codes, func(code source.Code) bool { return code.Value == reply })
	if strict && !declared {
		c.report(line, Header, "the reply "+printable(reply)+" is not a @code or @refusal of the header", "declare it there")
	}
}
