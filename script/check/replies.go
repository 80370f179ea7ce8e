package check

import (
	"cmp"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// table is what is known of a table that the script made. Its methods take nil for any other value.
type table struct {
	// named is a field that Redis would drop from a reply: the first of its own, or of a table in its array.
	named string
	// usedByScript says that its fields may be there for the script's own sake.
	usedByScript bool
}

// replyFields are the names that mean something to Redis.
var replyFields = set("big_number double err map ok set verbatim_string")

func (t *table) store(key, element value) {
	switch {
	case t == nil:
	case key.literal && !replyFields[key.constant]:
		t.named = cmp.Or(t.named, key.constant)
	case key.kind == number && element.table != nil && !element.table.usedByScript:
		t.named = cmp.Or(t.named, element.table.named)
	}
}

func (t *table) read(key value) {
	if key.kind != number {
		t.escape()
	}
}

func (t *table) escape() {
	if t != nil {
		t.usedByScript = true
	}
}

func (c *checker) constructor(e *ast.TableExpr) value {
	v := value{origin: noValue, table: &table{}}
	for _, field := range e.Fields {
		key := value{kind: number}
		if field.Key != nil {
			key = c.evaluate(field.Key)
		}
		element := c.evaluate(field.Value)
		v.table.store(key, element)
		v.origin = v.origin.or(element.origin)
	}
	return v
}

// checkReply takes a return statement of the script itself.
func (c *checker) checkReply(s *ast.ReturnStmt, v value) {
	if v.table != nil && v.table.named != "" {
		c.add(errorIf(!v.table.usedByScript), s.Line(), LostField,
			"Redis returns only a table's array, so the field "+printable(v.table.named)+" never arrives",
			"return an array, or cjson.encode the table")
	}
	if len(s.Exprs) == 0 {
		c.checkCode(s.Line(), "nil")
		return
	}
	for _, code := range spelledCodes(s.Exprs[0]) {
		c.checkCode(s.Line(), code)
	}
}

// spelledCodes returns the constants that a reply may be, as a header would write them.
func spelledCodes(expr ast.Expr) []string {
	switch e := expr.(type) {
	case *ast.NilExpr, *ast.FalseExpr:
		return []string{"nil"}
	case *ast.TrueExpr:
		return []string{"1"}
	case *ast.StringExpr:
		return []string{e.Value}
	case *ast.NumberExpr:
		if number, err := strconv.Atoi(e.Value); err == nil {
			return []string{strconv.Itoa(number)}
		}
	case *ast.UnaryMinusOpExpr:
		if number, ok := e.Expr.(*ast.NumberExpr); ok {
			return spelledCodes(&ast.NumberExpr{Value: "-" + number.Value})
		}
	case *ast.TableExpr:
		if len(e.Fields) > 0 && e.Fields[0].Key == nil {
			return spelledCodes(e.Fields[0].Value)
		}
	case *ast.LogicalOpExpr:
		if e.Operator == "or" {
			return append(spelledCodes(e.Lhs), spelledCodes(e.Rhs)...)
		}
		return spelledCodes(e.Rhs)
	}
	return nil
}
