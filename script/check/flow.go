package check

import (
	"cmp"

	"github.com/yuin/gopher-lua/ast"
)

// kind is the Lua type of a value, where that is certain.
type kind uint8

const (
	unknown kind = iota
	number
	text
	status // a table such as {ok = 'OK'}, or false
)

// value is what is known about an expression. The zero value is nothing.
type value struct {
	kind kind
	// name spells a value that is the same wherever it appears: KEYS[1], redis.call.
	name string
	// variable is the local that it was read from.
	variable string
	origin   origin
	literal  bool   // a string constant
	constant string // of a literal or a number
	argument bool   // an element of ARGV

	// parameter is set while the value is what a function was given, and parameters if it is a function.
	parameter  *parameter
	parameters []*parameter
	// table is set if it is a table that the script made.
	table *table
	// open says that it is the last of a list, and may stand for any number of values.
	open bool

	// reply is the call that it came from, even through tonumber.
	reply     *reply
	converted bool // by tonumber, which turns false into nil
	elements  bool // it is the array from MGET or HMGET
}

// reply is the result of one redis.call.
type reply struct {
	command, key string
	integer      bool
	mayBeMissing bool
	tested       bool
}

// hash is how the script uses a hash. One whose fields it always spells out is
// a small record, which is fine to read whole.
type hash struct {
	namedFields, otherFields bool
	readWholeAt              []int
}

// identity is equal for keys that are certainly the same, and empty if nothing is known.
func (v value) identity() string { return cmp.Or(v.name, v.variable) }

type variable struct {
	value value
	// origin covers every value that it has held.
	origin origin
	depth  int // of the block that declares it
	// captured says that a function assigns it, so any call may.
	captured bool
}

// block is a scope.
type block struct {
	declared []string
	// assigned are outer variables, whose values are not known after the block.
	assigned map[*variable]bool
}

// loop collects what could end a loop.
type loop struct {
	exits    bool
	hasCalls bool // to anything but a read of Redis
	assigned map[*variable]bool
}

// flow is the state of a walk through the script.
type flow struct {
	variables map[string][]*variable // innermost last
	blocks    []*block
	loops     []*loop // of the current function
	varargs   bool
	// functionDepth is how many blocks lie outside the current function.
	functionDepth int

	globals     map[string]bool // that the script assigns
	probedKeys  map[string]bool // whose existence the script has tested or ensured
	argsChanged bool
	hashes      map[string]*hash // by key
	// reads, if not nil, collects the variables that an expression reads.
	reads map[*variable]bool
}

func (f *flow) lookUp(name string) *variable {
	if shadows := f.variables[name]; len(shadows) > 0 {
		return shadows[len(shadows)-1]
	}
	return nil
}

func (f *flow) declare(name string, v value) {
	innermost := f.blocks[len(f.blocks)-1]
	innermost.declared = append(innermost.declared, name)
	f.variables[name] = append(f.variables[name], &variable{value: v, origin: v.origin, depth: len(f.blocks)})
}

func (f *flow) assign(target *variable, v value) {
	target.value, target.origin = v, target.origin.or(v.origin)
	target.captured = target.captured || target.depth <= f.functionDepth
	f.noteAssigned(target)
	for _, l := range f.loops {
		l.assigned[target] = true
	}
}

func (f *flow) noteAssigned(target *variable) {
	if target.depth < len(f.blocks) {
		f.blocks[len(f.blocks)-1].assigned[target] = true
	}
}

// scoped runs body in a new block that starts with the given names.
func (f *flow) scoped(names []string, body func()) {
	b := &block{assigned: map[*variable]bool{}}
	f.blocks = append(f.blocks, b)
	for _, name := range names {
		f.declare(name, value{})
	}
	body()
	f.blocks = f.blocks[:len(f.blocks)-1]
	for _, name := range b.declared {
		f.variables[name] = f.variables[name][:len(f.variables[name])-1]
	}
	for outer := range b.assigned {
		outer.value = value{origin: outer.origin}
		f.noteAssigned(outer)
	}
}

// markTested notes that the script has looked at whether a value is there.
func (f *flow) markTested(v value) {
	if v.reply != nil {
		v.reply.mayBeMissing, v.reply.tested = false, true
		f.probedKeys[v.reply.key] = true
	}
}

// forgetAssigned forgets the variables that a loop's body assigns, since all
// turns but the first see those values.
func (f *flow) forgetAssigned(body []ast.Stmt) {
	for _, statement := range body {
		switch s := statement.(type) {
		case *ast.AssignStmt:
			for _, target := range s.Lhs {
				if name, ok := target.(*ast.IdentExpr); ok && f.lookUp(name.Value) != nil {
					f.lookUp(name.Value).value = value{}
				}
			}
		case *ast.IfStmt:
			f.forgetAssigned(s.Then)
			f.forgetAssigned(s.Else)
		case *ast.DoBlockStmt:
			f.forgetAssigned(s.Stmts)
		}
	}
}
