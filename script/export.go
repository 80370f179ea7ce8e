package script

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

// Export returns a script with its rollback, for any client to send with EVAL,
// and its SHA-1, which is the one that Script.Load returns.
func Export(file string, text []byte) (source, sha string, err error) {
	s, err := parse(file, text)
	if err != nil {
		return "", "", err
	}
	wrapped := s.assemble(DebugOptions{}, false)
	return wrapped.Source, wrapped.SHA, nil
}

// Library is a Redis Functions library, for FUNCTION LOAD.
type Library struct {
	Name      string
	Source    string
	Functions []string
}

// libraryMark is the second line of every library that NewLibrary makes.
const libraryMark = "-- Made by Stockade from a folder of scripts."

var notInFunctionName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// NewLibrary makes each .lua file in files a function with rollback. In the
// library "shop", stock/take-one.lua becomes shop_stock_take_one.
func NewLibrary(name string, files fs.FS) (Library, error) {
	switch {
	case name == "" || notInFunctionName.MatchString(name):
		return Library{}, engine.Invalidf("the library's name %q must be letters, digits and underscores", name)
	case strings.HasPrefix(strings.ToLower(name), "stockade_v"):
		return Library{}, engine.Invalidf("the name %q is kept for Stockade's own library, %s", name, lua.LibraryName)
	}
	scripts, err := parseAll(files)
	if err != nil {
		return Library{}, err
	}
	library := Library{Name: name}
	var text strings.Builder
	fmt.Fprintf(&text, "#!lua name=%s\n%s\n", name, libraryMark)
	fileOf := map[string]string{}
	for _, s := range scripts {
		function := name + "_" + notInFunctionName.ReplaceAllString(s.Name(), "_")
		// Redis ignores case in the names of functions.
		if other := fileOf[strings.ToLower(function)]; other != "" {
			return Library{}, engine.Invalidf("%s and %s would both be the function %s; rename one", other, s.file, function)
		}
		fileOf[strings.ToLower(function)] = s.file
		library.Functions = append(library.Functions, function)

		fmt.Fprintf(&text, "redis.register_function{function_name = %q, flags = {%s}, callback = function(KEYS, ARGV)\n", function, s.functionFlags())
		body, wrapper := s.wrap(setting{inLibrary: true, linesAbove: strings.Count(text.String(), "\n")})
		text.WriteString(body + wrapper + "\nend}\n")
	}
	library.Source = text.String()
	return library, nil
}

// IsLibrary reports whether NewLibrary made the source of an installed library.
func IsLibrary(source string) bool {
	_, rest, _ := strings.Cut(source, "\n")
	return strings.HasPrefix(rest, libraryMark+"\n")
}

// functionFlags lets FCALL_RO call a script whose writes are refused.
func (s *Script) functionFlags() string {
	flags := s.text.Flags()
	if s.header.ReadOnly && !s.header.NoRollback && !slices.Contains(flags, "no-writes") {
		flags = append(flags, "no-writes")
	}
	for i, flag := range flags {
		flags[i] = fmt.Sprintf("%q", flag)
	}
	return strings.Join(flags, ", ")
}
