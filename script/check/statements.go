package check

import (
	"github.com/yuin/gopher-lua/ast"
)

func (c *checker) walk(chunk []ast.Stmt) {
	c.flow = flow{variables: map[string][]*variable{}, globals: map[string]bool{}, probedKeys: map[string]bool{}, hashes: map[string]*hash{}, varargs: true}
	c.block(nil, chunk)
	c.checkHashes()
}

func (c *checker) block(names []string, body []ast.Stmt) {
	c.scoped(names, func() { c.statements(body) })
}

func (c *checker) statements(body []ast.Stmt) {
	for _, statement := range body {
		c.statement(statement)
	}
}

func (c *checker) statement(statement ast.Stmt) {
	switch s := statement.(type) {
	case *ast.LocalAssignStmt:
		c.local(s)
	case *ast.AssignStmt:
		values := c.evaluateAll(s.Rhs, len(s.Lhs))
		for i, target := range s.Lhs {
			c.store(target, values[i])
		}
	case *ast.FuncDefStmt:
		if s.Name.Func != nil {
			c.store(s.Name.Func, value{})
			c.function(s.Func)
		} else {
			c.evaluate(s.Name.Receiver)
			c.function(s.Func, "self")
		}
	case *ast.FuncCallStmt:
		c.evaluate(s.Expr)
	case *ast.DoBlockStmt:
		c.block(nil, s.Stmts)
	case *ast.IfStmt:
		c.condition(s.Condition)
		c.block(nil, s.Then)
		c.block(nil, s.Else)
	case *ast.ReturnStmt:
		if values := c.evaluateAll(s.Exprs, 1); c.functionDepth == 0 && !c.library {
			c.checkReply(s, values[0])
		}
		c.leaveLoops()
	case *ast.BreakStmt:
		if len(c.loops) == 0 {
			c.report(s.Line(), Syntax, "break is outside a loop", "use return")
		} else {
			c.loops[len(c.loops)-1].exits = true
		}
	case *ast.GotoStmt:
		c.report(s.Line(), Syntax, "Lua 5.1 has no goto", "use if, break or a function")
		c.leaveLoops()
	case *ast.LabelStmt:
		c.report(s.Line(), Syntax, "Lua 5.1 has no labels", "use if, break or a function")
	default:
		c.loopStatement(statement)
	}
}

func (c *checker) local(s *ast.LocalAssignStmt) {
	if len(s.Exprs) == 1 && len(s.Names) == 1 {
		// The parser gives "local function f" in this form, and f may call itself.
		if function, ok := s.Exprs[0].(*ast.FunctionExpr); ok {
			c.declare(s.Names[0], value{})
			parameters := c.function(function)
			c.lookUp(s.Names[0]).value.parameters = parameters
			return
		}
	}
	values := c.evaluateAll(s.Exprs, len(s.Names))
	for i, name := range s.Names {
		if len(s.Exprs) == 0 {
			values[i].origin = noValue
		}
		c.declare(name, values[i])
	}
}

func (c *checker) store(target ast.Expr, v value) {
	switch t := target.(type) {
	case *ast.IdentExpr:
		if local := c.lookUp(t.Value); local != nil {
			c.assign(local, v)
		} else if !c.globals[t.Value] {
			c.globals[t.Value] = true
			c.report(t.Line(), Global, t.Value+" is a global variable, which Redis does not allow", "declare it with local")
		}
	case *ast.AttrGetExpr:
		table := c.evaluate(t.Object)
		table.table.store(c.evaluate(t.Key), v)
		c.noteStored(t.Object, table, v)
		c.argsChanged = c.argsChanged || table.name == "ARGV" || table.name == "KEYS"
		c.markTested(table)
		c.noteCall()
	}
}

func (c *checker) function(f *ast.FunctionExpr, implicit ...string) (parameters []*parameter) {
	loops, varargs, depth := c.loops, c.varargs, c.functionDepth
	c.loops, c.varargs, c.functionDepth = nil, f.ParList.HasVargs, len(c.blocks)
	if c.varargs {
		implicit = append(implicit, "arg")
	}
	c.scoped(implicit, func() {
		for _, name := range f.ParList.Names {
			p := &parameter{}
			parameters = append(parameters, p)
			c.declare(name, value{parameter: p})
		}
		c.statements(f.Stmts)
	})
	c.loops, c.varargs, c.functionDepth = loops, varargs, depth
	return parameters
}
