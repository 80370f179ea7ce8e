package script

import (
	"context"
	"errors"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

// DebugOptions says how Debug differs from Run.
type DebugOptions struct {
	// Trace records each Redis call and each redis.log line.
	Trace bool
	// DryRun undoes the script's writes even if it succeeds, whatever its header says.
	DryRun bool
}

// Report is what Debug saw.
type Report struct {
	Reply Reply
	// RolledBack says that the script's writes, if it made any, were undone.
	RolledBack bool
	// Steps holds the first 10,000 steps, and Omitted counts the rest.
	Steps   []Step
	Omitted int
}

// Step is a Redis call or, if Command is nil, a line from redis.log.
type Step struct {
	Line    int      `json:"line"`
	Command []string `json:"command,omitempty"`
	Reply   Reply    `json:"reply"`
	Log     string   `json:"log,omitempty"`
}

// Debug is Run for development. The steps are reported even if the script
// fails. The call is left out of Stats.
func (s *Script) Debug(ctx context.Context, options DebugOptions, keys []string, args ...any) (Report, error) {
	variant, ok := s.debugVariants.Load(options)
	if !ok {
		variant, _ = s.debugVariants.LoadOrStore(options, s.assemble(options, s.header.Idempotent))
	}
	wrapped := variant.(*lua.Script)

	var report Report
	value, err := s.send(ctx, wrapped, keys, args)
	if err == nil && options.Trace {
		value, err = report.readTrace(value)
		if failure, failed := value.(error); failed {
			err = &engine.ScriptError{Message: wrapped.Locate(failure.Error())}
		}
	}
	if err != nil {
		err = s.explain(ctx, err, options)
		if failure, failed := errors.AsType[*Error](err); failed {
			report.RolledBack = failure.RolledBack
		}
		return report, err
	}
	report.Reply, err = s.matchCode(value)
	report.RolledBack = options.DryRun || err != nil && s.mode(options) != ""
	return report, err
}

// readTrace takes in the reply of lua/trace.lua, and returns the script's own.
func (r *Report) readTrace(value any) (any, error) {
	var traced struct {
		Steps   [][]Reply
		Omitted int
		Reply   Reply
	}
	if err := (Reply{value: value}).Scan(&traced.Steps, &traced.Omitted, &traced.Reply); err != nil {
		return nil, engine.Unknown(err)
	}
	r.Omitted = traced.Omitted
	for _, parts := range traced.Steps {
		var step Step
		targets := []any{&step.Line, &step.Command, &step.Reply}
		if len(parts) == 2 {
			targets = []any{&step.Line, &step.Log}
		}
		for i := range min(len(parts), len(targets)) {
			if err := parts[i].Decode(targets[i]); err != nil {
				return nil, engine.Unknown(err)
			}
		}
		r.Steps = append(r.Steps, step)
	}
	return traced.Reply.value, nil
}
