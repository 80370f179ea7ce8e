package manual

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`^#+ (.+)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the headings as GitHub names them.
func (p page) anchors() (anchors []string) {
	for _, l := range p.prose {
		if match := heading.FindStringSubmatch(l.text); match != nil {
			words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
			anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
		}
	}
	return anchors
}

// target is where a link within the clone leads.
type target struct {
	line         int
	path, anchor string
}

func (p page) targets() (targets []target) {
	for _, l := range p.prose {
		for _, match := range link.FindAllStringSubmatch(l.text, -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			switch {
			case file == "":
				targets = append(targets, target{l.number, p.path, anchor})
			case !strings.Contains(file, "://"):
				targets = append(targets, target{l.number, path.Join(path.Dir(p.path), file), anchor})
			}
		}
	}
	return targets
}

func TestLinksResolve(t *testing.T) {
	pages, anchors := allPages(t), map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	for _, p := range pages {
		for _, to := range p.targets() {
			if _, err := os.Stat(path.Join(clone, to.path)); err != nil {
				t.Errorf("%s:%d: %s does not exist", p.path, to.line, to.path)
			} else if to.anchor != "" && !slices.Contains(anchors[to.path], to.anchor) {
				t.Errorf("%s:%d: %s has no heading #%s", p.path, to.line, to.path, to.anchor)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	index := readPage(t, "docs/README.md")
	for _, p := range allPages(t) {
		listed := slices.ContainsFunc(index.targets(), func(to target) bool { return to.path == p.path })
		if path.Dir(p.path) == "docs" && p.path != index.path && !listed {
			t.Errorf("%s does not link to %s", index.path, p.path)
		}
	}
}
