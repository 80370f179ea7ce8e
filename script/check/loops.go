package check

import "github.com/yuin/gopher-lua/ast"

func (c *checker) loopStatement(statement ast.Stmt) {
	switch s := statement.(type) {
	case *ast.WhileStmt:
		var reads map[*variable]bool
		l := c.loop(s.Stmts, func() {
			reads = c.loopCondition(s.Condition)
			c.block(nil, s.Stmts)
		})
		c.checkExit(s.Line(), l, s.Condition, true, reads)
	case *ast.RepeatStmt:
		var reads map[*variable]bool
		l := c.loop(s.Stmts, func() {
			c.scoped(nil, func() {
				c.statements(s.Stmts)
				reads = c.loopCondition(s.Condition)
			})
		})
		c.checkExit(s.Line(), l, s.Condition, false, reads)
	case *ast.NumberForStmt:
		for _, bound := range []ast.Expr{s.Init, s.Limit, s.Step} {
			c.needPresent(s.Line(), c.evaluate(bound), "a loop's bounds")
		}
		c.loop(s.Stmts, func() {
			c.scoped(nil, func() {
				c.declare(s.Name, value{kind: number})
				c.statements(s.Stmts)
			})
		})
	case *ast.GenericForStmt:
		iterated := c.evaluateAll(s.Exprs, 1)[0]
		c.loop(s.Stmts, func() {
			c.scoped(s.Names[:1], func() {
				for _, name := range s.Names[1:] {
					c.declare(name, iterated.element())
				}
				c.statements(s.Stmts)
			})
		})
	}
}

func (c *checker) loop(body []ast.Stmt, walk func()) *loop {
	c.forgetAssigned(body)
	l := &loop{assigned: map[*variable]bool{}}
	c.loops = append(c.loops, l)
	walk()
	c.loops = c.loops[:len(c.loops)-1]
	return l
}

// loopCondition returns the variables that a condition reads.
func (c *checker) loopCondition(condition ast.Expr) map[*variable]bool {
	outer := c.reads
	defer func() { c.reads = outer }()
	c.reads = map[*variable]bool{}
	c.condition(condition)
	return c.reads
}

func (c *checker) leaveLoops() {
	for _, l := range c.loops {
		l.exits = true
	}
}

// noteCall records something that may change what a loop's condition sees.
func (c *checker) noteCall() {
	for _, l := range c.loops {
		l.hasCalls = true
	}
}

// checkExit takes a loop that goes on while its condition equals goesOn.
func (c *checker) checkExit(line int, l *loop, condition ast.Expr, goesOn bool, reads map[*variable]bool) {
	const fix = "give it a bound or a break: Redis serves nobody else while a script runs"
	if l.exits {
		return
	}
	if truth, constant := constantTruth(condition); constant {
		if truth == goesOn {
			c.report(line, EndlessLoop, "the loop has no exit", fix)
		}
		return
	}
	for read := range reads {
		if l.assigned[read] || read.depth > len(c.blocks) || read.captured {
			return
		}
	}
	if !l.hasCalls || onlyVariables(condition) {
		c.report(line, EndlessLoop, "nothing in the loop changes its condition, and no other client can", fix)
	}
}

func constantTruth(e ast.Expr) (truth, constant bool) {
	switch e.(type) {
	case *ast.FalseExpr, *ast.NilExpr:
		return false, true
	case *ast.TrueExpr, *ast.NumberExpr, *ast.StringExpr:
		return true, true
	}
	return false, false
}

// onlyVariables reports whether only an assignment can change an expression.
func onlyVariables(expr ast.Expr) bool {
	switch e := expr.(type) {
	case *ast.IdentExpr, ast.ConstExpr:
		return true
	case *ast.UnaryNotOpExpr:
		return onlyVariables(e.Expr)
	case *ast.RelationalOpExpr:
		return onlyVariables(e.Lhs) && onlyVariables(e.Rhs)
	case *ast.LogicalOpExpr:
		return onlyVariables(e.Lhs) && onlyVariables(e.Rhs)
	}
	return false
}
