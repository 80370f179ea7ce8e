package check

import (
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"

	"github.com/stockade-go/stockade/script/internal/source"
)

func (c *checker) call(e *ast.FuncCallExpr) value {
	callee := c.evaluate(e.Func)
	c.evaluate(e.Receiver)
	args := c.evaluateAll(e.Args, 1)
	if callee.name == "pcall" && strings.HasSuffix(args[0].name, "call") && len(args) > 1 {
		c.redisCall(e.Line(), args[1:], true)
		return value{}
	}
	switch callee.name {
	case "redis.call", "redis.pcall":
		return c.redisCall(e.Line(), args, callee.name == "redis.pcall")
	case "tonumber":
		return value{kind: number, reply: args[0].reply, converted: true}
	case "tostring":
		return value{kind: text, origin: args[0].origin, parameter: args[0].parameter}
	case "string.format", "table.concat":
		return value{kind: text, origin: fromConcatenation}
	case "type":
		c.markTested(args[0])
		return value{}
	case "error", "assert":
		c.leaveLoops()
	case "redis.setresp":
		c.resp3 = true
	case "redis.set_repl":
		if args[0].name != "redis.REPL_ALL" {
			c.refused(e.Line(), "after redis.set_repl, a rollback would leave replicas with other data", "do without it")
		}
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
	for i, arg := range args {
		c.markTested(arg)
		arg.table.escape()
		if i < len(callee.parameters) && callee.parameters[i].keyOf != "" {
			c.checkKey(e.Line(), callee.parameters[i].keyOf, arg)
		}
	}
	if callee.name == "table.insert" && len(e.Args) > 1 {
		c.noteStored(e.Args[0], args[0], args[len(args)-1])
	}
	if unwrappers[callee.name] {
		return args[0].element()
	}
	return value{}
}

func (c *checker) redisCall(line int, args []value, protected bool) value {
	if !args[0].literal {
		c.noteCall()
		c.doubt(line, "the checker cannot tell which command this is", "one that it cannot undo")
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
	if c.checkCommand(line, name, args, protected) {
		c.checkRollback(line, name)
	}
	c.checkCollection(line, name, args)
	for _, key := range keysAmong(args, command.Keys) {
		c.checkKey(line, name, key)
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
	v := value{reply: r, origin: fromReply, elements: name == "MGET" || name == "HMGET"}
	switch {
	case statusReplies[name] && !mayAskForOldValue(name, args):
		v.kind = status
	case protected || v.elements:
	case integerReplies[name] || yesOrNo[name]:
		v.kind, r.integer = number, true
	case stringReplies[name]:
		v.kind = text
	}
	return v
}

// mayAskForOldValue looks for the GET option of SET, which makes its reply a string.
func mayAskForOldValue(name string, args []value) bool {
	if name != "SET" {
		return false
	}
	for i, arg := range args {
		takesValue := i > 2 && slices.Contains([]string{"EX", "PX", "EXAT", "PXAT"}, strings.ToUpper(args[i-1].constant))
		if arg.open || i >= 2 && !takesValue && (!arg.literal || strings.EqualFold(arg.constant, "GET")) {
			return true
		}
	}
	return false
}
