package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkCommand holds a call against the commands that servers have, and reports
// whether a script can make it. A protected call may be asking just that.
func (c *checker) checkCommand(line int, name string, args []value, protected bool) (callable bool) {
	arity, known := arities[name]
	first, _, spaced := strings.Cut(name, " ")
	switch {
	case forbidden[name]:
		c.report(line, Unavailable, name+" is not allowed in a script", "send it from the client; a script is atomic without MULTI")
	case known:
		c.checkArity(line, name, arity, args)
		return true
	case spaced && arities[first] != 0:
		c.report(line, Command, fmt.Sprintf("%q is not a command", name), "pass each word as an argument of its own")
	case strings.Contains(name, "."):
		return true // a module's
	default:
		c.add(errorIf(!protected), line, Command, name+" is not a command of Redis or Valkey", spellingFix(name))
	}
	return false
}

func (c *checker) checkArity(line int, name string, arity int, args []value) {
	const fix = "compare the call with the command's documentation"
	if len(args) > 0 && args[len(args)-1].open {
		return
	}
	given := len(args)
	leading, paired := pairsAfter[name]
	switch {
	case arity > 0 && given != arity-1:
		c.report(line, Command, fmt.Sprintf("%s takes %s, and is given %d", name, arguments(arity-1), given), fix)
	case arity < 0 && given < -arity-1:
		c.report(line, Command, fmt.Sprintf("%s takes at least %s, and is given %d", name, arguments(-arity-1), given), fix)
	case paired && (given-leading)%2 != 0:
		c.report(line, Command, name+" takes pairs, and the last has no value", fix)
	}
}

func arguments(count int) string {
	if count == 1 {
		return "1 argument"
	}
	return fmt.Sprint(count, " arguments")
}

func spellingFix(name string) string {
	const shown = 3
	near := slices.DeleteFunc(slices.Sorted(maps.Keys(arities)), func(known string) bool { return !oneSlipApart(name, known) })
	if len(near) == 0 {
		return "correct its spelling, or ignore this rule if your server adds the command"
	}
	return "did you mean " + strings.Join(near[:min(shown, len(near))], " or ") + "?"
}

// oneSlipApart allows one letter added, dropped or changed, or two swapped.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || len(a) <= 1 && len(b) <= 1
}
