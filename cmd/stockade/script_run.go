package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/luafile"
	"github.com/stockade-go/stockade/script"
)

type scriptRunCmd struct {
	File   string       `arg:"" help:"A Lua file, or - for standard input."`
	Key    verbatimList `placeholder:"KEY" help:"The next element of KEYS. Repeat it for more."`
	Arg    verbatimList `placeholder:"VALUE" help:"The next element of ARGV. Repeat it for more."`
	Trace  bool         `help:"Show each Redis call with its reply, and redis.log lines."`
	DryRun bool         `help:"Roll back at the end, even if the script succeeds."`
}

// verbatimList is a repeated flag whose values may hold commas or be negative numbers.
type verbatimList []string

// Decode implements kong.MapperValue.
func (l *verbatimList) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() || token.InferredType() == kong.FlagToken {
		return errors.New("a value is missing; write --arg=VALUE for one that starts with --")
	}
	*l = append(*l, fmt.Sprint(token.Value))
	return nil
}

// scriptOutcome is the output of a run that reached the script.
type scriptOutcome struct {
	Reply        script.Reply  `json:"reply"`
	Code         string        `json:"code,omitempty"`
	Error        string        `json:"error,omitempty"`
	Line         int           `json:"line,omitempty"`
	RolledBack   bool          `json:"rolled_back"`
	TookMS       float64       `json:"took_ms"`
	Trace        []script.Step `json:"trace,omitempty"`
	TraceOmitted int           `json:"trace_omitted,omitempty"`
}

func (c *scriptRunCmd) Run(ctx context.Context, a *app) error {
	file, err := luafile.Read(c.File)
	if err != nil {
		return err
	}
	runner, _, err := a.connectScripts(ctx)
	if err != nil {
		return err
	}
	loaded, err := runner.Add(file.Name, file.Text)
	if err != nil {
		return err
	}

	start := time.Now()
	report, err := loaded.Debug(ctx, script.DebugOptions{Trace: c.Trace, DryRun: c.DryRun}, c.Key, []string(c.Arg))
	outcome := scriptOutcome{
		Reply: report.Reply, Code: report.Reply.Code(), RolledBack: report.RolledBack,
		TookMS: float64(time.Since(start).Microseconds()) / 1000, Trace: report.Steps, TraceOmitted: report.Omitted,
	}
	failure, failed := errors.AsType[*script.Error](err)
	switch {
	case failed && errors.Is(err, stockade.ErrInvalid):
		return file.ExplainSyntax(err)
	case failed:
		outcome.Code, outcome.Error, outcome.Line = stockade.Code(err), failure.Error(), failure.Line
	case err != nil && !errors.Is(err, stockade.ErrRefused):
		return err
	}
	if err := a.print(outcome, outcome.print); err != nil {
		return err
	}
	if failed && !a.JSON {
		state := "rolled back: the keys are as they were"
		if !failure.RolledBack {
			state = "not rolled back: writes before the error remain"
		}
		fmt.Fprintf(os.Stderr, "stockade: %s\n%s\n", terminalText(outcome.Error), state)
	}
	return exitAfter(err)
}

func (o *scriptOutcome) print(w io.Writer) {
	for _, step := range o.Trace {
		if step.Command == nil {
			fmt.Fprintf(w, "line %d\tlog: %s\n", step.Line, terminalText(step.Log))
			continue
		}
		words := make([]string, len(step.Command))
		for i, word := range step.Command {
			if words[i] = terminalText(word); word == "" || strings.ContainsAny(word, ` "`) {
				words[i] = strconv.Quote(word)
			}
		}
		fmt.Fprintf(w, "line %d\t%s -> %s\n", step.Line, strings.Join(words, " "), step.Reply)
	}
	if o.TraceOmitted > 0 {
		fmt.Fprintf(w, "and %s\n", plural(o.TraceOmitted, "more step"))
	}
	if o.Error != "" {
		return
	}
	fmt.Fprintf(w, "reply\t%s\n", o.Reply)
	if o.Code != "" {
		fmt.Fprintf(w, "code\t%s\n", o.Code)
	}
	fmt.Fprintf(w, "took\t%.2f ms\n", o.TookMS)
	if o.RolledBack {
		fmt.Fprintln(w, "rolled back: the keys are as they were")
	}
}
