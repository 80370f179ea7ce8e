package lua

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// LibraryName carries the version of the functions' calling convention, so that
// a later one can be installed beside it.
const LibraryName = "stockade_v1"

// Library assembles the Redis Functions library from every entry file in a
// registered package's lua/fcall folder, and lists the functions' names:
// sale/lua/fcall/order.lua becomes stockade_v1_sale_order.
func Library() (library *Script, functions []string) {
	var a assembly
	a.write("#!lua name="+LibraryName, "")
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		p := packages[name]
		files, _ := fs.Glob(p.files, path.Join(p.folder, "fcall", "*.lua")) // the pattern is valid
		for _, file := range files {
			entry := strings.TrimSuffix(path.Base(file), ".lua")
			function := LibraryName + "_" + name + "_" + entry
			functions = append(functions, function)
			module := name + ".fcall." + entry
			a.register(function, flagsOf(module), module, "shared.clock", "entry(keys, args, helper())")
		}
	}
	return a.script(), functions
}

// Resident is a script as a library of one Function, whose modules stay in Redis
// between calls. It takes the script's keys and arguments, and gives its reply.
type Resident struct {
	// Library is named after the entry file, so a new release replaces the old one's.
	Library *Script
	// Function is named after the code, so no caller ever runs another release's.
	Function string
}

func newResident(module, sha string) *Resident {
	name := "stockade_cache_" + strings.ReplaceAll(module, ".", "_")
	function := name + "_" + sha[:12]
	var a assembly
	a.write("#!lua name="+name, "")
	a.register(function, "'allow-cross-slot-keys'", module, "shared.envelope", "helper(entry, keys, args)") // as EVALSHA does
	library := a.script()
	library.Timed, library.Enveloped = true, true
	return &Resident{Library: library, Function: function}
}

// busyGlobals are copied to local variables, because a Function finds each global through a metatable.
const busyGlobals = "redis, struct, cmsgpack, string, table, math, type, unpack, tonumber"

// register writes a Function that returns the expression result, in which the
// two modules are called entry and helper.
func (a *assembly) register(function, flags, entry, helper, result string) {
	// Redis hides most globals while it loads a library, so the first call makes the modules.
	a.write("do local entry, helper; local function make_modules() local "+busyGlobals+" = "+busyGlobals, "")
	a.write(fmt.Sprintf("entry, helper = %s, %s end", a.include(entry, helper)...), "")
	a.write(fmt.Sprintf("redis.register_function{function_name = '%s', flags = {%s},", function, flags), "")
	a.write("callback = function(keys, args) if not entry then make_modules() end return "+result+" end} end", "")
}

// flagsOf lets a function whose header says so run on a full Redis.
func flagsOf(module string) string {
	if source, _ := read(module); strings.Contains(source, "-- Flags  allow-oom\n") {
		return "'allow-oom'"
	}
	return ""
}
