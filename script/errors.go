package script

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Error is a failure of a script: an error that it raised or returned, or one of syntax.
//
// With errors.Is it matches one kind. A syntax error is stockade.ErrInvalid. A
// write that Redis could not take is stockade.ErrUnavailable. A script that was
// stopped with no rollback to follow is stockade.ErrOutcomeUnknown, as some of
// its writes may stand. Any other is stockade.ErrRefused, with the code "script_failed".
type Error struct {
	File string
	// Line is 0 if it is not known.
	Line    int
	Message string
	// RolledBack says that the keys are as they were before the call.
	RolledBack bool

	kind error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Unwrap returns the error's kind.
func (e *Error) Unwrap() error { return e.kind }

var (
	errFailed = engine.NewError(engine.ErrRefused, "script_failed", "the script failed")

	wrapperError = regexp.MustCompile(`(?s)^SCRIPT (returned|raised|torn) (\d+) ?(.*)`)
	// Positions inside the wrapper, which mean nothing to the user.
	wrapperPosition = regexp.MustCompile(`@?(user_script|enable_strict_lua): ?\d+: `)
	compileError    = regexp.MustCompile(`Error compiling script.*?user_script:(\d+): (.*)`)
	// Redis refuses these at a script's first write.
	writesRefused = regexp.MustCompile(`^-?(OOM|READONLY|NOREPLICAS|MISCONF) `)
	scriptRefused = regexp.MustCompile(`^ERR (Error compiling script|unknown command|.*shebang)`)
)

// explain turns the engine's report of a script's failure into an *Error.
func (s *Script) explain(ctx context.Context, err error, options DebugOptions) error {
	failure, ok := errors.AsType[*engine.ScriptError](err)
	if !ok {
		return err
	}
	guarded := s.mode(options) != ""
	parts := wrapperError.FindStringSubmatch(failure.Message)
	if parts == nil {
		return s.explainUnwrapped(ctx, failure)
	}

	how := parts[1]
	e := &Error{File: s.file, RolledBack: guarded && how != "torn", kind: errFailed}
	e.Line, _ = strconv.Atoi(parts[2])
	e.Message = wrapperPosition.ReplaceAllString(parts[3], "")
	if rest, located := strings.CutPrefix(e.Message, s.file+":"); located {
		number, message, _ := strings.Cut(rest, ": ")
		if line, err := strconv.Atoi(number); err == nil {
			e.Line, e.Message = line, message
		}
	}
	switch {
	case how == "torn", how == "raised" && !guarded:
		e.kind = engine.ErrOutcomeUnknown
	case guarded && writesRefused.MatchString(e.Message):
		e.kind = outageKind(e.Message)
	}
	return e
}

// explainUnwrapped is for errors that are Redis's own.
func (s *Script) explainUnwrapped(ctx context.Context, failure *engine.ScriptError) error {
	switch {
	case strings.Contains(failure.Message, "Script killed"):
		// Redis kills only scripts that have not written.
		return &Error{File: s.file, Message: "the script was killed with SCRIPT KILL", RolledBack: true, kind: errFailed}
	case writesRefused.MatchString(failure.Message), scriptRefused.MatchString(failure.Message):
		return s.notStarted(ctx, failure)
	}
	return engine.Unknown(fmt.Errorf("%s: %w", s.file, failure))
}

// managedArguments is the most that ElastiCache Serverless takes in one command.
const managedArguments = 3999

var tooManyArguments = regexp.MustCompile(`(?i)^ERR .*(argument|multibulk)`)

// blameWidth explains the failure of a call that is too wide for some servers. Most take it, so it is always sent.
func (s *Script) blameWidth(err error, req *request) error {
	const ownArguments = 4 // EVALSHA, the script, the number of keys, and perhaps a deadline
	values := len(req.keys) + len(req.args)
	if values+ownArguments <= managedArguments {
		return err
	}
	advice := fmt.Sprintf("the call has %d keys and arguments, and some managed servers take only %d; "+
		"split it, or pass its list as one argument that the header declares as json", values, managedArguments-ownArguments)
	reply, answered := errors.AsType[*engine.ScriptError](err)
	switch {
	case answered && tooManyArguments.MatchString(reply.Message):
		return engine.Invalidf("%s: %s (%s)", s.file, advice, reply.Message)
	case errors.Is(err, engine.ErrOutcomeUnknown): // A proxy may just close the connection.
		return fmt.Errorf("%w (%s)", err, advice)
	}
	return err
}

func outageKind(message string) error {
	if strings.HasPrefix(strings.TrimPrefix(message, "-"), "OOM") {
		return engine.ErrOutOfMemory
	}
	return engine.ErrUnavailable
}

// notStarted explains why Redis would not take the script.
func (s *Script) notStarted(ctx context.Context, cause error) error {
	message := cause.Error()
	if !strings.Contains(message, "Error compiling script") && !strings.Contains(message, "shebang") {
		return fmt.Errorf("%w: %s: %w", outageKind(message), s.file, cause)
	}
	// The wrapper can disguise an unclosed block or string, so ask about the bare script.
	_, bare := engine.Await(ctx, func() (string, error) {
		primary, err := s.runner.engine.Primary(ctx, "")
		if err != nil {
			return "", err
		}
		return primary.ScriptLoad(ctx, s.Source()).Result()
	})
	e := &Error{File: s.file, Message: message, RolledBack: true, kind: engine.ErrInvalid}
	if parts := compileError.FindStringSubmatch(fmt.Sprint(bare)); parts != nil {
		e.Line, _ = strconv.Atoi(parts[1])
		// Redis 6.2 adds a line of its own, and may blame that.
		e.Line, e.Message = min(e.Line, 1+strings.Count(s.text.Body, "\n")), parts[2]
	}
	if e.Line == 1 && s.text.Shebang != "" {
		e.Message = "a #!lua line needs Redis 7 or later; remove it"
	}
	return e
}

func notFound(file string, known []string) error {
	const shown = 20
	if len(known) > shown {
		known = append(known[:shown], "…")
	}
	return fmt.Errorf("%w: no script %q among [%s]", engine.ErrNotFound, file, strings.Join(known, ", "))
}
