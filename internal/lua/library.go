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

			// Redis hides most globals while it loads a library, so the first call makes the modules.
			a.write("do local entry, clock; local function make_modules()", "")
			a.write(fmt.Sprintf("entry, clock = %s, %s end", a.include(name+".fcall."+entry, "shared.clock")...), "")
			a.write(fmt.Sprintf("redis.register_function{function_name = '%s', flags = {%s},", function, flagsOf(name+".fcall."+entry)), "")
			a.write("callback = function(keys, args) if not entry then make_modules() end return entry(keys, args, clock()) end} end", "")
		}
	}
	return a.script(), functions
}

// flagsOf lets a function whose header says so run on a full Redis.
func flagsOf(module string) string {
	if source, _ := read(module); strings.Contains(source, "-- Flags  allow-oom\n") {
		return "'allow-oom'"
	}
	return ""
}
