// Package lua assembles scripts and the Functions library from .lua files.
//
// Every file is a Lua module. require('sale.store') names sale/lua/store.lua,
// and require('shared.clock') a file in this package's shared folder. Redis has
// no require, so each one is resolved here. A module's body runs only when its
// require is first reached: a require inside a rare branch costs the common path
// almost nothing.
//
// EVALSHA makes the modules anew in each call, but a Function keeps them, and the
// engine runs any busy script as a Function where it can. So a body only defines
// things and ends with its one return, and whatever belongs to a call is reset
// when the call begins. Nobody changes a table that a module hands out.
//
// An entry file returns function(keys, args, now_us).
package lua

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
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
	"shared": {name: "shared", files: sharedFiles, folder: "shared", source: "internal/core/lua/shared"},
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
	module := p.name + "." + entry
	var a assembly
	a.write(fmt.Sprintf("return %s(%s, KEYS, ARGV)", a.include("shared.envelope", module)...), "")
	script := a.script()
	script.Timed, script.Enveloped = true, true
	script.Resident = sync.OnceValue(func() *Resident { return newResident(module, script.SHA) })
	return script
}

// Assembly runs as programs start, and a pattern that begins with plain text is many times faster.
var requireCall = regexp.MustCompile(`require\('([\w.]+)'\)`)

// assembly is a script under construction.
type assembly struct {
	text  strings.Builder
	lines int
	spans []span
}

// write appends whole lines; file is empty for generated ones.
func (a *assembly) write(text, file string) {
	text = strings.TrimSuffix(text, "\n") + "\n"
	a.spans = append(a.spans, span{firstLine: a.lines + 1, file: file})
	a.lines += strings.Count(text, "\n")
	a.text.WriteString(text)
}

// include writes modules and all that they require, and returns the expressions that give them.
//
// EVALSHA makes every function anew in each call. So the modules that each call
// needs are plain variables, and all the others share one loader.
func (a *assembly) include(roots ...string) (expressions []any) {
	eager, all := closure(roots, true), closure(roots, false)
	lazy := slices.DeleteFunc(all, func(module string) bool { return slices.Contains(eager, module) })
	variable := func(module string) string { return "module_" + strings.ReplaceAll(module, ".", "_") }
	expression := func(module string) string {
		if i := slices.Index(lazy, module); i >= 0 {
			return fmt.Sprintf("lazy_modules[%d]", i+1)
		}
		return variable(module)
	}
	writeBody := func(module, head, result string) {
		source, file := read(module)
		source = strings.Replace("\n"+source, "\nreturn ", "\n"+result+" = ", 1)[1:]
		a.write(head, "")
		a.write(requireCall.ReplaceAllStringFunc(source, func(call string) string {
			return expression(requireCall.FindStringSubmatch(call)[1])
		}), file)
		a.write("end", "")
	}

	for _, module := range eager {
		a.write("local "+variable(module), "")
	}
	if len(lazy) > 0 {
		a.write("local lazy_modules; lazy_modules = setmetatable({}, {__index = function(_, number) local module", "")
		for i, module := range lazy {
			writeBody(module, fmt.Sprintf("if number == %d then", i+1), "module")
		}
		a.write("lazy_modules[number] = module; return module end})", "")
	}
	for _, module := range eager {
		writeBody(module, "do", variable(module))
	}
	for _, module := range roots {
		expressions = append(expressions, expression(module))
	}
	return expressions
}

// closure returns roots and the modules that they require, each after its own requirements.
func closure(roots []string, topLevelOnly bool) (modules []string) {
	seen := map[string]bool{}
	var visit func(module string)
	visit = func(module string) {
		if seen[module] {
			return
		}
		seen[module] = true
		source, _ := read(module)
		if topLevelOnly {
			source = strings.Join(slices.DeleteFunc(strings.Split(source, "\n"), func(line string) bool { return !strings.HasPrefix(line, "local ") }), "\n")
		}
		for _, match := range requireCall.FindAllStringSubmatch(source, -1) {
			visit(match[1])
		}
		modules = append(modules, module)
	}
	for _, module := range roots {
		visit(module)
	}
	return modules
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
