package main

import (
	"fmt"
	"io"

	"github.com/stockade-go/stockade/script/check"
)

type scriptCheckCmd struct {
	Files []string `arg:"" name:"file" help:"Lua files, folders of them, or - for standard input."`
}

func (c *scriptCheckCmd) Run(a *app) error {
	files, err := readLuaFiles(c.Files)
	if err != nil {
		return err
	}
	report := struct {
		Files    int             `json:"files"`
		Findings []check.Finding `json:"findings"`
	}{len(files), []check.Finding{}}
	for _, file := range files {
		report.Findings = append(report.Findings, check.Script(file.name, file.text)...)
	}
	err = a.print(report, func(w io.Writer) {
		for _, f := range report.Findings {
			fmt.Fprintf(w, "%s:%d: %s [%s]\n    fix: %s\n", f.File, f.Line, f.Reason, f.Rule, f.Fix)
		}
		fmt.Fprintf(w, "%s in %s\n", plural(len(report.Findings), "finding"), plural(len(files), "file"))
	})
	if err == nil && len(report.Findings) > 0 {
		return exitStatus(exitRefused)
	}
	return err
}
