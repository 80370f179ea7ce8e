// Package source reads a script file for both the runner and the checker: its
// text, its tokens and its header.
package source

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes bounds a script file.
const MaxBytes = 1 << 20

// File is a script, ready to be parsed or sent.
type File struct {
	// Shebang is the first line, if that starts with #!.
	Shebang string
	// Body is the rest. It starts with the shebang's line break, so lines keep their numbers.
	Body string
}

// Error is a fault in a file.
type Error struct {
	Line   int
	Reason string
	Fix    string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s; %s", e.Line, e.Reason, e.Fix) }

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read undoes what editors add: a byte order mark, and Windows line breaks.
func Read(data []byte) (File, *Error) {
	if len(data) > MaxBytes {
		return File{}, &Error{1, "the file is larger than 1 MiB", "pass data as arguments"}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return File{}, &Error{1, "the file is not text", `save it as UTF-8, and write a zero byte as \0`}
	}
	text := lineBreaks.Replace(string(data))
	if strings.TrimSpace(text) == "" {
		return File{}, &Error{1, "the file is empty", "save the script in it, or remove it"}
	}
	if !strings.HasPrefix(text, "#!") {
		return File{Body: text}, nil
	}
	shebang, _, _ := strings.Cut(text, "\n")
	return File{Shebang: shebang, Body: text[len(shebang):]}, nil
}

// IsLibrary reports whether the file is a Functions library, and not a script.
func (f File) IsLibrary() bool { return strings.Contains(f.Shebang, "name=") }

// Flags returns those of a line such as "#!lua flags=no-writes,allow-stale".
func (f File) Flags() []string {
	_, list, _ := strings.Cut(f.Shebang, "flags=")
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
