package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"

	"github.com/stockade-go/stockade/script/internal/source"
)

// evaluateAll returns at least wanted values.
func (c *checker) evaluateAll(exprs []ast.Expr, wanted int) []value {
	values := make([]value, max(len(exprs), wanted))
	for i, e := range exprs {
		values[i] = c.evaluate(e)
		values[i].open = i == len(exprs)-1 && mayBeSeveral(e, values[i])
	}
	return values
}

func mayBeSeveral(expr ast.Expr, v value) bool {
	switch e := expr.(type) {
	case *ast.Comma3Expr:
		return !e.AdjustRet
	case *ast.FuncCallExpr:
		return !e.AdjustRet && v.kind == unknown && v.reply == nil
	}
	return false
}

// evaluate checks an expression, and returns what is known of its value.
func (c *checker) evaluate(expr ast.Expr) value {
	switch e := expr.(type) {
	case *ast.NumberExpr:
		return value{kind: number, constant: e.Value}
	case *ast.StringExpr:
		return value{kind: text, origin: fromLiteral, literal: true, constant: e.Value, name: strconv.Quote(e.Value)}
	case *ast.Comma3Expr:
		if !c.varargs {
			c.report(e.Line(), Syntax, "... is used in a function that does not take it", "add ... to the function's parameters")
		}
	case *ast.IdentExpr:
		return c.identifier(e)
	case *ast.AttrGetExpr:
		return c.index(e)
	case *ast.TableExpr:
		return c.constructor(e)
	case *ast.FunctionExpr:
		c.function(e)
	case *ast.FuncCallExpr:
		return c.call(e)
	case *ast.LogicalOpExpr, *ast.RelationalOpExpr, *ast.UnaryNotOpExpr:
		return c.logic(e, false)
	case *ast.StringConcatOpExpr:
		c.needPresent(e.Line(), c.evaluate(e.Lhs), "a concatenation")
		c.needPresent(e.Line(), c.evaluate(e.Rhs), "a concatenation")
		return value{kind: text, origin: fromConcatenation}
	case *ast.ArithmeticOpExpr:
		c.needPresent(e.Line(), c.evaluate(e.Lhs), "arithmetic")
		c.needPresent(e.Line(), c.evaluate(e.Rhs), "arithmetic")
		return value{kind: number}
	case *ast.UnaryMinusOpExpr:
		operand := c.evaluate(e.Expr)
		c.needPresent(e.Line(), operand, "arithmetic")
		return value{kind: number, constant: "-" + operand.constant}
	case *ast.UnaryLenOpExpr:
		c.evaluate(e.Expr)
		return value{kind: number}
	}
	return value{}
}

func (c *checker) identifier(e *ast.IdentExpr) value {
	if local := c.lookUp(e.Value); local != nil {
		if c.reads != nil {
			c.reads[local] = true
		}
		v := local.value
		if local.captured {
			v = value{origin: local.origin}
		}
		v.variable = e.Value
		return v
	}
	switch {
	case c.globals[e.Value]:
		c.noteCall() // it is reported already, and nothing is known about it
		c.leaveLoops()
		return value{}
	case e.Value == "server":
		return value{name: "redis"}
	case absent[e.Value] != "":
		c.report(e.Line(), Unavailable, "Redis scripts have no "+e.Value, absent[e.Value])
		return value{}
	case !builtins[e.Value] && libraries[e.Value] == nil:
		c.report(e.Line(), Global, e.Value+" is not defined", "correct its spelling, or declare it with local before this line")
		return value{}
	}
	if slices.Contains(source.WaysToGlobals, e.Value) && e.Value != "_G" {
		c.refused(e.Line(), e.Value+" could make writes that are not recorded", "do without it")
	}
	return value{name: e.Value, origin: inputOrigins[e.Value]}
}

func (c *checker) index(e *ast.AttrGetExpr) value {
	if library, ok := e.Object.(*ast.IdentExpr); ok && library.Value == "os" && c.lookUp("os") == nil {
		c.report(e.Line(), Unavailable, "Redis scripts have no os."+printable(c.evaluate(e.Key).constant), absent["os"])
		return value{}
	}
	table, key := c.evaluate(e.Object), c.evaluate(e.Key)
	switch {
	case table.name == "_G" && (key.constant == "redis" || key.constant == "server"):
		return value{name: "redis"}
	case table.name == "KEYS" || table.name == "ARGV":
		return c.input(e.Line(), table.name, key)
	case table.elements && key.kind == number && key.constant != "":
		return value{kind: text, reply: table.reply, origin: fromReply}
	case libraries[table.name] != nil && key.literal:
		name := table.name + "." + printable(key.constant)
		if !libraries[table.name][key.constant] {
			c.report(e.Line(), Unavailable, "Redis scripts have no "+name, replacement(name))
		}
		return value{name: name}
	}
	table.table.read(key)
	return table.element()
}

// input is an element of KEYS or ARGV.
func (c *checker) input(line int, table string, key value) value {
	if c.argsChanged {
		return value{}
	}
	v := value{kind: text, origin: inputOrigins[table], argument: table == "ARGV"}
	position, err := strconv.Atoi(key.constant)
	if key.kind != number || err != nil {
		return v
	}
	v.name = fmt.Sprintf("%s[%d]", table, position)
	declared, tag := c.header.Keys, "@key"
	if v.argument {
		declared, tag = c.header.Args, "@arg"
	}
	if _, most := source.Bounds(declared); position == 0 {
		c.report(line, ZeroIndex, v.name+" is always nil, as Lua counts from 1", "the first is "+table+"[1]")
	} else if c.header.DeclaresInput() && most >= 0 && position > most {
		c.report(line, Header, v.name+" is not declared in the header", "add a line -- "+tag+" NAME")
	}
	return v
}

// needPresent takes a value that a script fails without.
func (c *checker) needPresent(line int, v value, use string) {
	if v.reply == nil || !v.reply.mayBeMissing || v.elements {
		return
	}
	v.reply.mayBeMissing = false // once is enough
	c.advise(line, MissingValue, fmt.Sprintf("the reply of %s may be missing, and is used in %s", v.reply.command, use),
		"test it first, or give it a default: tonumber(redis.call(…)) or 0")
}

// printable keeps a script's strings from reaching a terminal as control characters.
func printable(s string) string {
	quoted := fmt.Sprintf("%.60q", s)
	return quoted[1 : len(quoted)-1]
}
