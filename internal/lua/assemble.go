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
	envelope, main := a.include("shared.envelope"), a.include(p.name+"."+entry)
	a.write(fmt.Sprintf("return %s(%s, KEYS, ARGV)", envelope, main), "")
	script := a.script()
	script.Enveloped = true
	return script
}

var requireCall = regexp.MustCompile(`\brequire\(?['"]([\w.]+)['"]\)?`)

// assembly is a script under construction.
type assembly struct {
	text    strings.Builder
	lines   int
	spans   []span
	loaders map[string]string // module name to the expression that loads it
}

// write appends whole lines; file is empty for generated ones.
func (a *assembly) write(text, file string) {
	text = strings.TrimSuffix(text, "\n") + "\n"
	a.spans = append(a.spans, span{firstLine: a.lines + 1, file: file})
	a.lines += strings.Count(text, "\n")
	a.text.WriteString(text)
}

// include writes a module after those it requires, and returns the expression
// that loads it.
func (a *assembly) include(module string) string {
	if loader, seen := a.loaders[module]; seen {
		if loader == "" {
			panic("lua: " + module + " requires itself")
		}
		return loader
	}
	if a.loaders == nil {
		a.loaders = map[string]string{}
	}
	a.loaders[module] = ""

	source, file := read(module)
	source = requireCall.ReplaceAllStringFunc(source, func(call string) string {
		return a.include(requireCall.FindStringSubmatch(call)[1])
	})
	name := strings.ReplaceAll(module, ".", "_")
	a.write(fmt.Sprintf("local loaded_%[1]s; local function load_%[1]s() loaded_%[1]s = loaded_%[1]s or (function()", name), "")
	a.write(source, file)
	a.write(fmt.Sprintf("end)() return loaded_%s end", name), "")
	a.loaders[module] = "load_" + name + "()"
	return a.loaders[module]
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
