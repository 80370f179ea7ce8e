// Package yamlfile reads the YAML files that people write. It takes every value as it was
// typed, and names what it would otherwise have to guess.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stockade-go/stockade/internal/core/engine"
)

const maxBytes = 32 << 20

// MaxMistakes is the most that an Error lists.
const MaxMistakes = 20

// Mistake is something wrong on one line.
type Mistake struct {
	Line int
	Text string
}

// Error lists a file's first mistakes by line. It matches stockade.ErrInvalid.
type Error struct {
	File     string
	Mistakes []Mistake
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Mistakes))
	for i, m := range e.Mistakes {
		lines[i] = fmt.Sprintf("%s:%d: %s", e.File, m.Line, m.Text)
	}
	if len(lines) == 1 {
		return lines[0]
	}
	return fmt.Sprintf("%s has mistakes:\n%s", e.File, strings.Join(lines, "\n"))
}

// Unwrap returns stockade.ErrInvalid.
func (e *Error) Unwrap() error { return engine.ErrInvalid }

// Read passes the file's one document to read, and returns the mistakes that were
// found. The name is the file's, and needs says what an empty one lacks.
func Read(name string, file io.Reader, needs string, read func(r *Reader, root *yaml.Node)) error {
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return engine.Invalidf("%w", err)
	}
	if len(text) > maxBytes {
		return engine.Invalidf("%s is larger than %d MiB", name, maxBytes>>20)
	}
	var r Reader
	if root := r.document(text, needs); root != nil {
		read(&r, root)
	}
	return r.Err(name)
}

// Err returns the mistakes so far as an *Error in the file with a name, or nil if there are none.
func (r *Reader) Err(name string) error {
	if r.count > 0 {
		slices.SortStableFunc(r.mistakes, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
		return &Error{File: name, Mistakes: r.mistakes}
	}
	return nil
}

// Reader gathers mistakes, so that one run shows them all.
type Reader struct {
	mistakes []Mistake
	count    int
}

// Count is the number of mistakes so far, those that were dropped included.
func (r *Reader) Count() int { return r.count }

// Full reports whether further mistakes would be dropped.
func (r *Reader) Full() bool { return len(r.mistakes) >= MaxMistakes }

// Mistake notes what is wrong on a line.
func (r *Reader) Mistake(line int, format string, args ...any) {
	r.count++
	if m := (Mistake{max(line, 1), fmt.Sprintf(format, args...)}); !r.Full() && !slices.Contains(r.mistakes, m) {
		r.mistakes = append(r.mistakes, m)
	}
}

// document returns the file's only document, or nil after a mistake.
func (r *Reader) document(text []byte, needs string) (root *yaml.Node) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if root == nil {
				r.Mistake(1, "the file is empty; %s", needs)
			}
			return root
		case err != nil:
			r.syntax(text, err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			r.Mistake(document.Line, "a second document starts here; a file holds one")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (r *Reader) syntax(text []byte, err error) {
	failure, located := errors.AsType[*yaml.LoadError](err)
	switch {
	case !located:
		r.Mistake(1, "not valid YAML: %q", err.Error())
	case failure.Stage == yaml.ReaderStage:
		before := text[:min(failure.Mark.Index, len(text))]
		r.Mistake(1+bytes.Count(before, []byte("\n")), "%s; save the file as plain text in UTF-8", failure.Message)
	default:
		message := "not valid YAML: " + failure.Message
		if start := failure.ContextMark.Line; start > 0 && start != failure.Mark.Line {
			message += fmt.Sprintf(" (%s from line %d)", failure.ContextMsg, start)
		}
		r.Mistake(failure.Mark.Line, "%s", message)
		r.explain(text, failure.Mark.Line)
	}
}

// slips are common causes of a syntax error that are hard to see.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("^```"), "remove the Markdown fence around the YAML"},
	{regexp.MustCompile(`^[\w :-]*[\x{A0}\x{3000}]`), "this line has a non-breaking or full-width space; type a plain one"},
	{regexp.MustCompile(`^[\w -]*：`), "this line has a full-width colon; type a plain one, and a space"},
	{regexp.MustCompile(`^[ -]*\w+:[^\s]`), "put a space after the colon"},
}

// explain looks for a slip on the line of a syntax error and on the one before, where it often starts.
func (r *Reader) explain(text []byte, failed int) {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number != failed && number != failed-1 {
			continue
		}
		for _, slip := range slips {
			if slip.pattern.Match(line) {
				r.Mistake(number, "%s", slip.advice)
				break
			}
		}
	}
}
