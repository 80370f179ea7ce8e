// Package check finds mistakes in Lua scripts for Redis, without a server.
//
// What is certain to be wrong is an error. What may hurt in production, or would
// keep package script from running a script that was not written for it, is advice.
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
	// NoCode is a file that holds only comments.
	NoCode Rule = "no-code"
	// Command is a command that does not exist, or has the wrong number of arguments.
	Command Rule = "command"
	// Rollback is something that package script cannot run with rollback.
	Rollback Rule = "rollback"
	// Global is a variable that is not local.
	Global Rule = "global"
	// UndeclaredKey is a key that does not come from KEYS.
	UndeclaredKey Rule = "undeclared-key"
	// MissingValue is a reply that may be missing, used as if it were there.
	MissingValue Rule = "missing-value"
	// NilReply is a reply compared with nil, where Redis gives false.
	NilReply Rule = "nil-reply"
	// ZeroIsTrue is an integer reply used as a condition, which 0 passes too.
	ZeroIsTrue Rule = "zero-is-true"
	// StatusReply is a reply such as OK compared with a plain value, where Redis gives a table.
	StatusReply Rule = "status-reply"
	// LostField is a named field of a returned table, which Redis drops.
	LostField Rule = "lost-field"
	// StringNumber is a string compared as if it were a number.
	StringNumber Rule = "string-number"
	// ZeroIndex is KEYS[0] or ARGV[0].
	ZeroIndex Rule = "zero-index"
	// WholeCollection is a command whose cost grows with a key or with the database.
	WholeCollection Rule = "whole-collection"
	// EndlessLoop is a loop with no exit.
	EndlessLoop Rule = "endless-loop"
)

// Rules lists every rule.
func Rules() []Rule {
	return []Rule{
		Syntax, NoCode, Header, Unavailable, Command, Rollback, Global, UndeclaredKey, MissingValue, NilReply,
		ZeroIsTrue, StatusReply, LostField, StringNumber, ZeroIndex, WholeCollection, EndlessLoop,
	}
}

// Severity says whether a finding should stop a build.
type Severity string

// An Error is certain to be wrong. Advice may be about something deliberate.
const (
	Error  Severity = "error"
	Advice Severity = "advice"
)

// Finding is one mistake, or one piece of advice.
type Finding struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Rule     Rule     `json:"rule"`
	Severity Severity `json:"severity"`
	Reason   string   `json:"reason"`
	Fix      string   `json:"fix"`
}

// String returns "file:line: reason; fix [rule]".
func (f Finding) String() string {
	return fmt.Sprintf("%s:%d: %s; %s [%s]", f.File, f.Line, f.Reason, f.Fix, f.Rule)
}

// Script checks the text of one script, and returns its findings by line. The
// comment "-- stockade:ignore RULE" silences a rule on its line or, if it has a
// line to itself, on the next. "-- stockade:ignore-file RULE" does so everywhere.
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

	library bool // the file is a Functions library, and not a script
	resp3   bool // missing values are nil
	doubted bool // a doubt about rollback has been reported
	flow
}

// everyLine stands for the line of a rule that the whole file ignores.
const everyLine = 0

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
	chunk, ok := c.parse(text)
	if !ok {
		return
	}
	c.readIgnores(text)
	c.checkShebang(text)
	if len(chunk) == 0 {
		c.report(1, NoCode, "the file has only comments, so the script does nothing",
			"if its line breaks were lost, put them back: -- hides the rest of its line")
	}
	c.walk(chunk)
}

var ignoreComment = regexp.MustCompile(`stockade:ignore(-file)?\s+([a-z, -]+)`)

func (c *checker) readIgnores(text source.File) {
	c.ignored = map[lineRule]bool{}
	codeLine := 0
	for token := range text.Tokens() {
		if token.Kind != source.Comment {
			codeLine = token.Line
		} else if match := ignoreComment.FindStringSubmatch(token.Text); match != nil {
			line := token.Line
			if match[1] != "" {
				line = everyLine
			} else if codeLine != line {
				line++
			}
			for rule := range strings.FieldsSeq(strings.ReplaceAll(match[2], ",", " ")) {
				c.ignored[lineRule{line, Rule(rule)}] = true
			}
		}
	}
}

func (c *checker) report(line int, rule Rule, reason, fix string) {
	c.add(Error, line, rule, reason, fix)
}

func (c *checker) advise(line int, rule Rule, reason, fix string) {
	c.add(Advice, line, rule, reason, fix)
}

func (c *checker) add(severity Severity, line int, rule Rule, reason, fix string) {
	finding := Finding{File: c.file, Line: max(line, 1), Rule: rule, Severity: severity, Reason: reason, Fix: fix}
	if !c.seen[finding] && !c.ignored[lineRule{line, rule}] && !c.ignored[lineRule{everyLine, rule}] {
		c.seen[finding] = true
		c.findings = append(c.findings, finding)
	}
}

func errorIf(certain bool) Severity {
	if certain {
		return Error
	}
	return Advice
}

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}
