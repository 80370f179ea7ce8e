package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/gopher-lua/ast"

	"github.com/stockade-go/stockade/script/internal/source"
)

func (c *checker) call(e *ast.FuncCallExpr) value {
	callee := c.evaluate(e.Func)
	c.evaluate(e.Receiver)
	args := c.evaluateAll(e.Args, 1)
	switch callee.name {
	case "redis.call", "redis.pcall":
		return c.redisCall(e.Line(), args, callee.name == "redis.pcall")
	case "tonumber":
		return value{kind: number, reply: args[0].reply, converted: true}
	case "tostring":
		return value{kind: text}
	case "string.format", "table.concat":
		return value{kind: text, built: true}
	case "type":
		c.markTested(args[0])
		return value{}
	case "error", "assert":
		c.leaveLoops()
	case "redis.setresp":
		c.resp3 = true
	case "redis.log":
		return value{}
	}
	c.noteCall()
	if strings.HasPrefix(callee.name, "math.") {
		for _, arg := range args {
			c.needPresent(e.Line(), arg, callee.name)
		}
		return value{kind: number}
	}
	// A function that is given a reply may well be what tests it.
	for _, arg := range args {
		c.markTested(arg)
	}
	return value{}
}

func (c *checker) redisCall(line int, args []value, protected bool) value {
	if !args[0].literal {
		c.noteCall()
		return value{}
	}
	name, args := printable(strings.ToUpper(args[0].constant)), args[1:]
	command, known := source.Commands[name]
	if !known || command.Undo != "" || changing[name] {
		c.noteCall()
	}
	if firstIsKey[name] {
		command.Keys = "one"
	}
	c.checkCommand(line, name, args)
	c.checkAgainstHeader(line, name)
	for _, key := range keysAmong(args, command.Keys) {
		const fix = "pass the whole key in KEYS, which Cluster routing, ACLs and rollback go by"
		if key.literal {
			c.report(line, UndeclaredKey, fmt.Sprintf("%s uses the literal key %.60q", name, key.constant), fix)
		} else if key.built {
			c.report(line, UndeclaredKey, name+" uses a key that is built by concatenation", fix)
		}
	}

	r := &reply{command: name}
	if len(args) > 0 {
		r.key = args[0].identity()
	}
	if !lookups[name] {
		c.probedKeys[r.key] = true
	}
	// Keys with no name share one entry, which errs towards silence.
	r.mayBeMissing = lookups[name] && !c.probedKeys[r.key]
	v := value{reply: r, elements: name == "MGET" || name == "HMGET"}
	switch {
	case protected || v.elements:
	case integerReplies[name]:
		v.kind = number
	case stringReplies[name]:
		v.kind = text
	}
	return v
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

func (c *checker) checkCommand(line int, name string, args []value) {
	wholeRange := len(args) >= 3 && args[1].constant == "0" && args[2].constant == "-1"
	switch {
	case forbidden[name]:
		c.report(line, Unavailable, name+" is not allowed in a script", "send it from the client; a script is atomic without MULTI")
	case len(args) > 0 && (name == "HGETALL" || hashWrites[name]):
		c.noteHash(line, name, args)
	case wholeCollections[name] != "":
		c.reportWhole(line, name, wholeCollections[name])
	case wholeRange && (name == "LRANGE" || name == "ZRANGE" || name == "ZREVRANGE"):
		c.reportWhole(line, name+" 0 -1", "read a bounded range")
	}
}

func (c *checker) reportWhole(line int, command, fix string) {
	c.report(line, WholeCollection, command+" goes through a whole collection, and blocks Redis for as long as that takes", fix)
}

func (c *checker) noteHash(line int, name string, args []value) {
	key := args[0].identity()
	if c.hashes[key] == nil {
		c.hashes[key] = &hash{}
	}
	h := c.hashes[key]
	if name == "HGETALL" {
		h.readWholeAt = append(h.readWholeAt, line)
	}
	for i := 1; i < len(args); i += 2 {
		h.namedFields, h.otherFields = h.namedFields || args[i].literal, h.otherFields || !args[i].literal
	}
}

func (c *checker) checkHashes() {
	for _, h := range c.hashes {
		for _, line := range h.readWholeAt {
			if h.otherFields || !h.namedFields {
				c.reportWhole(line, "HGETALL", wholeCollections["HGETALL"])
			}
		}
	}
}

// checkAgainstHeader finds what the runner would refuse. A script with no header may not be meant for it.
func (c *checker) checkAgainstHeader(line int, name string) {
	h := &c.header
	if h.NoRollback || forbidden[name] || !h.DeclaresInput() && len(h.Codes) == 0 {
		return
	}
	if command, known := source.Commands[name]; !known {
		c.report(line, Header, name+" is not a command that can be rolled back", `correct its spelling, or add the header line "-- @rollback off"`)
	} else if command.Undo != "" && h.ReadOnly {
		c.report(line, Header, name+" writes, but the script is declared read-only", "remove the write or the declaration")
	}
}
