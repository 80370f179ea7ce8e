package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var comment = regexp.MustCompile(`(?m)(^|[ \t]+)(#|//) .*$`)

// outline is what a translation must keep: the code without its comments, and how many sections there are.
func (p page) outline() []string {
	outline := []string{fmt.Sprintf("%d headings and %d code blocks", len(p.anchors()), len(p.blocks))}
	for _, b := range p.blocks {
		outline = append(outline, comment.ReplaceAllString(b.text(), ""))
	}
	return outline
}

func TestTranslationsAreLevel(t *testing.T) {
	for _, path := range []string{"README.md", "docs/walkthrough.md"} {
		english, chinese := readPage(t, path), readPage(t, strings.TrimSuffix(path, ".md")+".zh-CN.md")
		translated := chinese.outline()
		for i, want := range english.outline() {
			if translated[i] != want {
				t.Fatalf("%s has\n%s\nwhere %s has\n%s", chinese.path, translated[i], path, want)
			}
		}
		for _, want := range english.targets() {
			linked := slices.ContainsFunc(chinese.targets(), func(to target) bool { return to.path == want.path })
			if !linked && want.path != chinese.path {
				t.Errorf("%s lacks the link to %s of %s:%d", chinese.path, want.path, path, want.line)
			}
		}
	}
}
