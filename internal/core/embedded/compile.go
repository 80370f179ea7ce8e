package embedded

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

const chunkName = "user_script"

func compile(l *lua.LState, source string) (*lua.LFunction, error) {
	chunk, err := parse.Parse(strings.NewReader(source), chunkName)
	if err != nil {
		return nil, err
	}
	splitAssignments(reflect.ValueOf(chunk))
	proto, err := lua.Compile(chunk, chunkName)
	if err != nil {
		return nil, err
	}
	return l.NewFunctionFromProto(proto), nil
}

// splitAssignments rewrites each multiple assignment in a syntax tree. gopher-lua
// assigns to a local before it has read the other values, so that a, b = b, a loses one.
func splitAssignments(node reflect.Value) {
	switch node.Kind() {
	case reflect.Pointer:
		splitAssignments(node.Elem())
	case reflect.Interface:
		splitAssignments(node.Elem())
		if assignment, ok := node.Interface().(*ast.AssignStmt); ok && len(assignment.Lhs) > 1 {
			node.Set(reflect.ValueOf(throughLocals(assignment)))
		}
	case reflect.Slice:
		for i := range node.Len() {
			splitAssignments(node.Index(i))
		}
	case reflect.Struct:
		for _, field := range node.Fields() {
			splitAssignments(field)
		}
	default:
	}
}

// throughLocals returns a block that reads all tables, keys and values into new locals, and then assigns one by one.
func throughLocals(assignment *ast.AssignStmt) ast.Stmt {
	places, values := &ast.LocalAssignStmt{}, &ast.LocalAssignStmt{Exprs: assignment.Rhs}
	declare := func(in *ast.LocalAssignStmt) ast.Expr {
		name := "(" + strconv.Itoa(len(places.Names)+len(values.Names)) + ")" // no script can have this name
		in.Names = append(in.Names, name)
		return &ast.IdentExpr{Value: name}
	}
	block := &ast.DoBlockStmt{}
	for _, target := range assignment.Lhs {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			places.Exprs = append(places.Exprs, field.Object, field.Key)
			field.Object = declare(places)
			field.Key = declare(places)
		}
		block.Stmts = append(block.Stmts, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{declare(values)}})
	}
	block.Stmts = append(block.Stmts, values, places)
	slices.Reverse(block.Stmts) // Lua assigns from the right
	for _, statement := range block.Stmts {
		statement.SetLine(assignment.Line())
	}
	return block
}
