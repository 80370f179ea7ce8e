// Package check finds mistakes in Lua scripts for Redis, without a server.
//
// It reports what is certain to be wrong or is known to hurt in production, and
// stays silent where it cannot tell.
package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/script/internal/source"
)

// Rule is the stable name of a kind of finding.
type Rule string

// The rules.
const (
	// Syntax is text that Redis's Lua 5.1 does not compile.
	Syntax Rule = "syntax"
	// Header is a faulty header, or code that contradicts it.
	Header Rule = "header"
	// Unavailable is a function or a command that scripts do not have.
	Unavailable Rule = "unavailable"
	// Global is a variable that is not local.
	Global Rule = "global"
	// UndeclaredKey is a key that is literal or built by concatenation.
	UndeclaredKey Rule = "undeclared-key"
	// MissingValue is a reply that may be missing, used as if it were there.
	MissingValue Rule = "missing-value"
	// NilReply is a reply compared with nil, where Redis gives false.
	NilReply Rule = "nil-reply"
	// StringNumber is a string compared as if it were a number.
	StringNumber Rule = "string-number"
	// ZeroIndex is KEYS[0] or ARGV[0].
	ZeroIndex Rule = "zero-index"
	// WholeCollection is a command whose cost grows with a key or with the database.
	WholeCollection Rule = "whole-collection"
	// EndlessLoop is a loop with no exit.
	EndlessLoop Rule = "endless-loop"
)

// Finding is one mistake.
type Finding struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Rule   Rule   `json:"rule"`
	Reason string `json:"reason"`
	Fix    string `json:"fix"`
}

// String returns "file:line: reason; fix [rule]".
func (f Finding) String() string {
	return fmt.Sprintf("%s:%d: %s; %s [%s]", f.File, f.Line, f.Reason, f.Fix, f.Rule)
}

// Script checks the text of one script, and returns its findings by line. The
// comment "-- stockade:ignore RULE" silences a rule on its line or, if it has a
// line to itself, on the next.
func Script(file string, text []byte) []Finding {
	c := checker{file: file, seen: map[Finding]bool{}}
	c.check(text)
	slices.SortFunc(c.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Reason, b.Reason))
	})
	return c.findings
}

// checker follows a script from top to bottom.
type checker struct {
	file     string
	header   source.Header
	findings []Finding
	seen     map[Finding]bool
	ignored  map[lineRule]bool

	resp3 bool // missing values are nil
	flow
}

type lineRule struct {
	line int
	rule Rule
}

func (c *checker) check(data []byte) {
	text, fault := source.Read(data)
	if fault != nil {
		c.report(fault.Line, Syntax, fault.Reason, fault.Fix)
		return
	}
	if c.header, fault = text.Header(); fault != nil {
		c.report(fault.Line, Header, fault.Reason, fault.Fix)
	}
	if chunk, ok := c.parse(text); ok {
		c.readIgnores(text)
		c.walk(chunk)
	}
}

var ignoreComment = regexp.MustCompile(`stockade:ignore\s+([a-z, -]+)`)

func (c *checker) readIgnores(text source.File) {
	c.ignored = map[lineRule]bool{}
	codeLine := 0
	for token := range text.Tokens() {
		if token.Kind != source.Comment {
			codeLine = token.Line
		} else if match := ignoreComment.FindStringSubmatch(token.Text); match != nil {
			line := token.Line
			if codeLine != line {
				line++
			}
			for rule := range strings.FieldsSeq(strings.ReplaceAll(match[1], ",", " ")) {
				c.ignored[lineRule{line, Rule(rule)}] = true
			}
		}
	}
}

func (c *checker) report(line int, rule Rule, reason, fix string) {
	finding := Finding{File: c.file, Line: max(line, 1), Rule: rule, Reason: reason, Fix: fix}
	if !c.seen[finding] && !c.ignored[lineRule{line, rule}] {
		c.seen[finding] = true
		c.findings = append(c.findings, finding)
	}
}

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}
