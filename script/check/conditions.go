package check

import (
	"cmp"
	"fmt"

	"github.com/yuin/gopher-lua/ast"
)

// tests is what one chain of and, or and not asks of replies.
type tests struct {
	againstNil map[*reply]int // to its line
	otherwise  map[*reply]bool
	// asBoolean has the integer replies whose truth decides something, unless they are compared as well.
	asBoolean map[*reply]int
	compared  map[*reply]bool
}

func (t *tests) decideBy(line int, v value) {
	if v.reply != nil && v.reply.integer {
		t.asBoolean[v.reply] = line
	}
}

func (c *checker) condition(e ast.Expr) { c.markTested(c.logic(e, true)) }

// logic evaluates a chain. "v == nil or v == false" is needless but right, so a
// comparison with nil is judged by the whole of it.
func (c *checker) logic(e ast.Expr, decides bool) value {
	t := tests{againstNil: map[*reply]int{}, otherwise: map[*reply]bool{}, asBoolean: map[*reply]int{}, compared: map[*reply]bool{}}
	v := c.link(e, decides, &t)
	for r, line := range t.asBoolean {
		if !t.compared[r] {
			c.add(errorIf(yesOrNo[r.command]), line, ZeroIsTrue,
				"the reply of "+r.command+" is a number, and in Lua even 0 is true", "compare it: == 0, or > 0")
		}
	}
	for r, line := range t.againstNil {
		if !t.otherwise[r] && r != v.reply && !c.resp3 {
			c.report(line, NilReply, fmt.Sprintf("the reply of %s is compared with nil, but Redis gives false for a missing value", r.command),
				"write if not reply, or compare with false")
		}
	}
	return v
}

// link evaluates a part of a chain. It decides if only its truth is used.
func (c *checker) link(expr ast.Expr, decides bool, t *tests) value {
	switch e := expr.(type) {
	case *ast.UnaryNotOpExpr:
		c.test(c.link(e.Expr, true, t), t)
		return value{}
	case *ast.LogicalOpExpr:
		left := c.link(e.Lhs, decides || e.Operator == "and", t)
		c.test(left, t)
		right := c.link(e.Rhs, decides, t)
		t.otherwise[right.reply] = true
		origin := right.origin
		if e.Operator == "or" {
			origin = origin.or(left.origin)
		}
		if e.Operator == "or" && left.kind == right.kind {
			return value{kind: left.kind, origin: origin, argument: left.argument, name: left.name}
		}
		c.markTested(right)
		return value{origin: origin}
	case *ast.RelationalOpExpr:
		c.comparison(e, t)
		return value{}
	}
	v := c.evaluate(expr)
	if decides {
		t.decideBy(expr.Line(), v)
	}
	return v
}

func (c *checker) test(v value, t *tests) {
	c.markTested(v)
	t.otherwise[v.reply] = true
}

func (c *checker) comparison(e *ast.RelationalOpExpr, t *tests) {
	left, right := c.evaluate(e.Lhs), c.evaluate(e.Rhs)
	equality := e.Operator == "==" || e.Operator == "~="
	for _, side := range []struct {
		value, other value
		otherExpr    ast.Expr
	}{{left, right, e.Rhs}, {right, left, e.Lhs}} {
		v := side.value
		t.compared[v.reply] = true
		c.checkStatus(e.Line(), v, side.other, side.otherExpr)
		_, againstNil := side.otherExpr.(*ast.NilExpr)
		switch {
		case !equality:
			c.needPresent(e.Line(), v, "a comparison")
		case againstNil && v.reply != nil && !v.converted:
			if v.kind == number {
				c.report(e.Line(), NilReply, "the reply of "+v.reply.command+" is a number, and never nil", "compare it with 0")
			} else if !v.reply.tested && nilable[v.reply.command] && !v.elements {
				t.againstNil[v.reply] = e.Line()
			}
			c.markTested(v)
		case side.other.kind != number:
			c.test(v, t)
		}
		c.checkTypes(e.Line(), v, side.other, equality)
	}
}

func (c *checker) checkStatus(line int, v, other value, otherExpr ast.Expr) {
	_, againstTrue := otherExpr.(*ast.TrueExpr)
	if v.kind != status || v.reply == nil || other.kind != text && other.kind != number && !againstTrue {
		return
	}
	fix := "compare its field ok"
	if v.reply.command == "SET" {
		fix = "test the reply itself, which is false if nothing was set"
	}
	c.report(line, StatusReply, "the reply of "+v.reply.command+" is a table such as {ok = '…'}, so it never equals a plain value", fix)
}

func (c *checker) checkTypes(line int, v, other value, equality bool) {
	if v.kind != text || v.literal && other.reply == nil {
		return
	}
	subject := cmp.Or(v.variable, v.name, "this value")
	if v.reply != nil {
		subject = "the reply of " + v.reply.command
	}
	switch {
	case other.kind == number && equality:
		c.report(line, StringNumber, subject+" is a string, so it never equals a number", "convert it with tonumber")
	case other.kind == number:
		c.report(line, StringNumber, subject+" is a string, and comparing it with a number is an error", "convert it with tonumber")
	case !equality && v.reply != nil && other.argument:
		c.advise(line, StringNumber, subject+` and the argument are both strings, so they compare as text, where "9" > "10"`, "convert both with tonumber")
	}
}
