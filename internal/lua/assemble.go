// Package lua assembles scripts and the Functions library from .lua files.
//
// Every file is a Lua module. require('sale.store') names sale/lua/store.lua,
// and require('shared.clock') a file in this package's shared folder. Redis has
// no require, so each one is resolved here. A module's body runs at most once in
// a call, and only when its require is reached: a require inside a rare branch
// costs the common path almost nothing.
//
// An entry file returns function(keys, args, now_us).
package lua

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

//go:embed shared/*.lua
var sharedFiles embed.FS

// Package is the Lua of one feature.
type Package struct {
	name   string
	files  fs.FS
	folder string // within files
	source string // where that folder is in the repository
}

var packages = map[string]*Package{
	"shared": {name: "shared", files: sharedFiles, folder: "shared", source: "internal/lua/shared"},
}

// NewPackage registers the "lua" folder in files under a feature's name. Call
// it while initialising package variables.
func NewPackage(name string, files fs.FS) *Package {
	p := &Package{name: name, files: files, folder: "lua", source: name + "/lua"}
	packages[name] = p
	return p
}

// Script assembles an entry file, named without ".lua", for the engine. The
// files are embedded, so a missing one is a fault of the build and panics.
func (p *Package) Script(entry string) *Script {
	var a assembly
	a.write(fmt.Sprintf("return %s(%s, KEYS, ARGV)", a.include("shared.envelope", p.name+"."+entry)...), "")
	script := a.script()
	script.Enveloped = true
	return script
}

var (
	requireCall     = regexp.MustCompile(`\brequire\('([\w.]+)'\)`)
	topLevelRequire = regexp.MustCompile(`(?m)^local \w+ = require\('([\w.]+)'\)`)
)

// assembly is a script under construction.
type assembly struct {
	text  strings.Builder
	lines int
	spans []span

	expressions map[string]string // by module
	eager       map[string]bool   // modules that every call loads, which need no loader
}

// write appends whole lines; file is empty for generated ones.
func (a *assembly) write(text, file string) {
	text = strings.TrimSuffix(text, "\n") + "\n"
	a.spans = append(a.spans, span{firstLine: a.lines + 1, file: file})
	a.lines += strings.Count(text, "\n")
	a.text.WriteString(text)
}

// include writes modules that every call needs, and returns the expressions that give them.
func (a *assembly) include(modules ...string) (expressions []any) {
	a.expressions, a.eager = map[string]string{}, map[string]bool{}
	for _, module := range modules {
		a.markEager(module)
	}
	for _, module := range modules {
		expressions = append(expressions, a.module(module))
	}
	return expressions
}

func (a *assembly) markEager(module string) {
	if a.eager[module] {
		return
	}
	a.eager[module] = true
	source, _ := read(module)
	for _, match := range topLevelRequire.FindAllStringSubmatch(source, -1) {
		a.markEager(match[1])
	}
}

// module writes a module after those that it requires.
func (a *assembly) module(module string) (expression string) {
	if expression, seen := a.expressions[module]; seen {
		if expression == "" {
			panic("lua: " + module + " requires itself")
		}
		return expression
	}
	a.expressions[module] = ""

	source, file := read(module)
	source = requireCall.ReplaceAllStringFunc(source, func(call string) string {
		return a.module(requireCall.FindStringSubmatch(call)[1])
	})
	name := "module_" + strings.ReplaceAll(module, ".", "_")
	head, tail := "local %[1]s; local function load_%[1]s() %[1]s = %[1]s or (function()", "end)() return "+name+" end"
	expression = "load_" + name + "()"
	if a.eager[module] {
		head, tail, expression = "local %s = (function()", "end)()", name
	}
	a.write(fmt.Sprintf(head, name), "")
	a.write(source, file)
	a.write(tail, "")
	a.expressions[module] = expression
	return expression
}

func (a *assembly) script() *Script {
	return newScript(a.text.String(), a.spans)
}

func read(module string) (source, file string) {
	name, rest, _ := strings.Cut(module, ".")
	p, known := packages[name]
	if !known {
		panic("lua: no package for " + module)
	}
	relative := strings.ReplaceAll(rest, ".", "/") + ".lua"
	text, err := fs.ReadFile(p.files, path.Join(p.folder, relative))
	if err != nil {
		panic("lua: " + err.Error())
	}
	return string(text), path.Join(p.source, relative)
}
