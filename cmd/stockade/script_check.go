package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/stockade-go/stockade/internal/cli/luafile"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/script/check"
)

type scriptCheckCmd struct {
	Files      []string     `arg:"" name:"file" help:"Lua files, folders of them, or - for standard input."`
	Off        []check.Rule `placeholder:"RULE" help:"Rules to turn off."`
	ErrorsOnly bool         `xor:"advice" help:"Leave out advice."`
	Strict     bool         `xor:"advice" help:"Fail on advice too."`
	Fix        bool         `help:"Replace pasted dashes, quotes and invisible characters in the files first."`
}

type checkReport struct {
	Files    int             `json:"files"`
	Errors   int             `json:"errors"`
	Findings []check.Finding `json:"findings"`
	Fixed    []check.Change  `json:"fixed,omitempty"`
}

func (c *scriptCheckCmd) Run(a *app) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	files, err := luafile.ReadAll(c.Files)
	if err != nil {
		return err
	}
	report := checkReport{Files: len(files), Findings: []check.Finding{}}
	for _, file := range files {
		if c.Fix {
			if err := report.fix(&file); err != nil {
				return err
			}
		}
		for _, finding := range check.Script(file.Name, file.Text) {
			if slices.Contains(c.Off, finding.Rule) || c.ErrorsOnly && finding.Severity != check.Error {
				continue
			}
			report.Findings = append(report.Findings, finding)
			if finding.Severity == check.Error {
				report.Errors++
			}
		}
	}
	if err := a.print(report, report.print); err != nil {
		return err
	}
	if report.Errors > 0 || c.Strict && len(report.Findings) > 0 {
		return exitStatus(exitRefused)
	}
	return nil
}

func (c *scriptCheckCmd) checkFlags() error {
	for _, rule := range c.Off {
		if !slices.Contains(check.Rules(), rule) {
			return engine.Invalidf("there is no rule %q among %v", rule, check.Rules())
		}
	}
	if slices.Contains(c.Off, check.Syntax) {
		return engine.Invalidf("syntax cannot be turned off: no other rule can read a file that does not compile")
	}
	if c.Fix && slices.Contains(c.Files, "-") {
		return engine.Invalidf("--fix rewrites files, so it cannot take standard input")
	}
	return nil
}

func (r *checkReport) fix(file *luafile.File) error {
	var changes []check.Change
	if file.Text, changes = check.Fix(file.Name, file.Text); len(changes) == 0 {
		return nil
	}
	if err := file.Save(); err != nil {
		return engine.Invalidf("%s could not be rewritten: %w", file.Name, err)
	}
	r.Fixed = append(r.Fixed, changes...)
	return nil
}

func (r *checkReport) print(w io.Writer) {
	for _, change := range r.Fixed {
		fmt.Fprintf(w, "%s:%d: fixed: %s\n", change.File, change.Line, terminalText(change.New))
	}
	for _, f := range foldKeyAdvice(r.Findings) {
		fmt.Fprintf(w, "%s:%d: %s: %s [%s]\n    fix: %s\n", f.File, f.Line, f.Severity, f.Reason, f.Rule, f.Fix)
	}
	summary := plural(len(r.Findings), "finding") + " in " + plural(r.Files, "file")
	if len(r.Findings) > 0 {
		summary += ": " + plural(r.Errors, "error")
	}
	fmt.Fprintln(w, summary)
}

// foldKeyAdvice keeps the first of each file: a script that builds its keys does so throughout.
func foldKeyAdvice(findings []check.Finding) (folded []check.Finding) {
	first, more := map[string]int{}, map[int]int{}
	for _, f := range findings {
		if f.Rule == check.UndeclaredKey && f.Severity == check.Advice {
			if i, seen := first[f.File]; seen {
				more[i]++
				continue
			}
			first[f.File] = len(folded)
		}
		folded = append(folded, f)
	}
	for i, count := range more {
		folded[i].Reason += fmt.Sprintf(" (and %s, which --json lists)", plural(count, "more such key"))
	}
	return folded
}
