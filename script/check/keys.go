package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// origin is where a value comes from or, for a table, where its elements do.
type origin uint8

const (
	unknownOrigin origin = iota
	noValue              // a variable or a table with nothing in it yet
	fromKeys
	fromArguments
	fromLiteral
	fromConcatenation
	fromReply
)

var (
	inputOrigins = map[string]origin{"KEYS": fromKeys, "ARGV": fromArguments}
	// unwrappers return what is inside their first argument.
	unwrappers = set("cjson.decode cmsgpack.unpack ipairs pairs table.remove unpack")

	foreignKeys = map[origin]string{
		fromArguments:     "a key that comes from ARGV",
		fromLiteral:       "a literal key",
		fromConcatenation: "a key that is built by concatenation",
		fromReply:         "a key that was read from Redis",
	}
)

// or is the origin of a value that has either.
func (o origin) or(other origin) origin {
	switch {
	case o == noValue:
		return other
	case other == noValue || o == other:
		return o
	}
	return unknownOrigin
}

// parameter is how a local function uses one of its parameters, for its calls to be checked by.
type parameter struct {
	keyOf string // the command that gets it, or an element of it, as a key
}

func (v value) element() value { return value{origin: v.origin, parameter: v.parameter} }

// noteStored follows a value into the table that a local variable holds.
func (c *checker) noteStored(target ast.Expr, table, stored value) {
	if name, ok := target.(*ast.IdentExpr); ok {
		if local := c.lookUp(name.Value); local != nil {
			local.value.origin, local.origin = table.origin.or(stored.origin), local.origin.or(stored.origin)
		}
	}
}

func (c *checker) checkKey(line int, command string, key value) {
	what := foreignKeys[key.origin]
	if key.literal {
		what = fmt.Sprintf("the literal key %.60q", key.constant)
	}
	switch {
	case key.parameter != nil:
		key.parameter.keyOf = command
	case what != "":
		reason := command + " uses " + what
		if c.guarded() {
			reason += ", and rollback refuses a key that is not in KEYS"
		}
		c.add(c.refusalSeverity(), line, UndeclaredKey, reason, "pass the whole key in KEYS, which Cluster routing and ACLs go by")
	case key.origin != fromKeys:
		c.doubt(line, "the checker cannot tell where the key of "+command+" comes from", "one that is not in KEYS")
	}
}

// keysAmong picks the keys from a command's arguments, by a layout of source.Command.
func keysAmong(args []value, layout string) []value {
	if len(args) == 0 {
		return nil
	}
	counted := func(args []value) []value {
		if len(args) == 0 {
			return nil
		}
		count, _ := strconv.Atoi(args[0].constant)
		return args[1:][:min(max(count, 0), len(args)-1)]
	}
	switch layout {
	case "one":
		return args[:1]
	case "two":
		return args[:min(2, len(args))]
	case "second":
		return args[1:min(2, len(args))]
	case "all":
		return args
	case "counted":
		return counted(args)
	case "store":
		return slices.Concat(args[:1], counted(args[1:]))
	case "pairs":
		var keys []value
		for pair := range slices.Chunk(args, 2) {
			keys = append(keys, pair[0])
		}
		return keys
	}
	return nil
}
