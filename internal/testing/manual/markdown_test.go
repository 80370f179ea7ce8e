package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const clone = "../../.."

type page struct {
	path   string // from the clone's root
	prose  []line // the lines outside code blocks
	blocks []block
}

type line struct {
	number int
	text   string
}

// block is a fenced code block, with the directives that doc.go describes.
type block struct {
	language string
	lines    []line

	file, only, skip string
	before           []line
}

func (b block) text() string {
	var text strings.Builder
	for _, l := range b.lines {
		text.WriteString(l.text + "\n")
	}
	return text.String()
}

var (
	fence     = regexp.MustCompile("^( *)```(\\w*)$")
	directive = regexp.MustCompile(`^ *<!-- (\w+): (.+) -->$`)
)

func readPage(t *testing.T, path string) page {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(clone, path))
	must(t, err)
	p := page{path: path}
	var next block
	var indent string
	inBlock := false
	for i, text := range strings.Split(string(content), "\n") {
		number, fenced, said := i+1, fence.FindStringSubmatch(text), directive.FindStringSubmatch(text)
		switch {
		case fenced != nil && inBlock:
			p.blocks, next, inBlock = append(p.blocks, next), block{}, false
		case fenced != nil:
			indent, next.language, inBlock = fenced[1], fenced[2], true
		case inBlock:
			next.lines = append(next.lines, line{number, strings.TrimPrefix(text, indent)})
		case said == nil:
			p.prose = append(p.prose, line{number, text})
		case said[1] == "file":
			next.file = said[2]
		case said[1] == "only":
			next.only = said[2]
		case said[1] == "skip":
			next.skip = said[2]
		case said[1] == "before":
			next.before = append(next.before, line{number, said[2]})
		default:
			t.Fatalf("%s:%d: unknown directive %q", path, number, said[1])
		}
	}
	if inBlock {
		t.Fatalf("%s: a code block is not closed", path)
	}
	return p
}

func allPages(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(clone, pattern))
		must(t, err)
		for _, path := range paths {
			path, err := filepath.Rel(clone, path)
			must(t, err)
			pages = append(pages, readPage(t, filepath.ToSlash(path)))
		}
	}
	return pages
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
