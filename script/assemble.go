package script

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/script/internal/source"
)

//go:embed lua
var runtimeFiles embed.FS

// maxSteps bounds a trace.
const maxSteps = 10_000

// setting says where a wrapped script will run.
type setting struct {
	DebugOptions
	// timed scripts take a deadline, so only the engine can call them.
	timed bool
	// inLibrary scripts are a function's body, with linesAbove lines of the library before them.
	inLibrary  bool
	linesAbove int
}

// assemble wraps the user's script for EVAL.
func (s *Script) assemble(options DebugOptions, timed bool) *lua.Script {
	body, wrapper := s.wrap(setting{DebugOptions: options, timed: timed})
	wrapped := lua.Plain(lua.Part{File: s.file, Source: s.text.Shebang + body}, lua.Part{Source: wrapper})
	wrapped.Timed = timed
	return wrapped
}

// wrap returns the user's script without its #! line, and the code that runs it. The script
// comes first, so that its lines keep their numbers and it sees none of the wrapper's variables.
func (s *Script) wrap(in setting) (body, wrapper string) {
	options := in.DebugOptions
	tokens := slices.DeleteFunc(slices.Collect(s.text.Tokens()), func(t source.Token) bool { return t.Kind == source.Comment })
	head := opening(s.text)
	if s.mode(options) != "" && slices.ContainsFunc(tokens, reachesGlobals) {
		head += "local " + strings.Join(source.WaysToGlobals, ", ") + " = redis.stand_ins(redis) "
	}
	body = strings.TrimSuffix(head+markReturns(s.text, tokens), "\n")

	var w strings.Builder
	w.WriteString("end\n")
	if in.timed {
		define(&w, "deadline", "deadline")
		w.WriteString("local late = deadline() if late then return late end\n")
	}
	define(&w, "run", "run")
	define(&w, "find_line", "locate")
	fmt.Fprintf(&w, "local function locate(ended) return find_line(ended, %d, %d, __return_line, __call_line) end\n",
		in.linesAbove, strings.Count(body, "\n")+1)
	w.WriteString("local api, finish, report = redis\n")
	if mode := s.mode(options); mode != "" {
		writeGuard(&w, tokens, mode)
	}
	if in.inLibrary && strings.Contains(s.text.Body, "replicate_commands") {
		// Scripts written for old servers call it. It does nothing in Redis 7, and Functions lack it.
		w.WriteString("api = setmetatable({replicate_commands = function() return true end}, {__index = api})\n")
	}
	run := "run(__main, api, locate, finish, " + codeArguments(s.header.Codes) + ")"
	if options.Trace {
		define(&w, "trace", "trace")
		fmt.Fprintf(&w, "api, report = trace(api, locate, %d)\n", maxSteps)
		run = "report(" + run + ")"
	}
	w.WriteString("return " + run)
	return body + "\n", w.String()
}

func reachesGlobals(t source.Token) bool { return slices.Contains(source.WaysToGlobals, t.Text) }

// mode is the guard's mode, or empty if the script runs unguarded.
func (s *Script) mode(options DebugOptions) string {
	switch {
	case s.header.NoRollback && !options.DryRun:
		return ""
	case s.header.ReadOnly:
		return "readonly"
	case options.DryRun:
		return "dry-run"
	}
	return "rollback"
}

// opening starts the function that holds the script, on the script's first line of Lua.
func opening(text source.File) string {
	parameters := "redis, server"
	if strings.Contains(text.Body, "...") {
		parameters += ", ..." // costs a table for each call in Lua 5.1
	}
	start := "local __return_line, __call_line = 0, 0 local function __main(" + parameters + ") "
	if text.Shebang != "" {
		return "\n" + start
	}
	return start
}

// markReturns makes each return statement note its line, which nothing else can
// tell of a returned error or of a tail call.
func markReturns(text source.File, tokens []source.Token) string {
	var marked strings.Builder
	done := 0
	if text.Shebang != "" {
		done = min(1, len(text.Body)) // opening has written that line break
	}
	for i, token := range tokens {
		if token.Text != "return" {
			continue
		}
		fmt.Fprintf(&marked, "%s __return_line = %d ", text.Body[done:token.Offset], token.Line)
		callee := tokens[i+1 : min(i+4, len(tokens))]
		if slices.ContainsFunc(callee, func(t source.Token) bool { return strings.HasSuffix(t.Text, "call") }) {
			fmt.Fprintf(&marked, "__call_line = %d ", token.Line)
		}
		done = token.Offset
	}
	return marked.String() + text.Body[done:]
}

// define makes a file of the runtime a local function.
func define(w *strings.Builder, name, file string) {
	text, err := runtimeFiles.ReadFile("lua/" + file + ".lua")
	if err != nil {
		panic(err) // the files are embedded
	}
	fmt.Fprintf(w, "local function %s(...)\n%send\n", name, text)
}

// writeGuard sets up lua/guard.lua. Redis runs all of this anew for each call,
// so only the commands that the script spells out are prepared in advance.
func writeGuard(w *strings.Builder, tokens []source.Token, mode string) {
	var spelled []string
	for _, token := range tokens {
		word := strings.Trim(token.Text, `'"`)
		if _, known := source.Commands[strings.ToUpper(word)]; known && token.Kind == source.String && !slices.Contains(spelled, word) {
			spelled = append(spelled, word)
		}
	}
	define(w, "guard", "guard")
	w.WriteString("local function open_journal(refuse)\n")
	define(w, "journal", "journal")
	define(w, "copies", "copies")
	define(w, "held", "held")
	w.WriteString("return journal(refuse, copies, held) end\n")
	w.WriteString("local function all_commands()\n")
	fmt.Fprintf(w, "return %s end\n", commandTable(w, slices.Sorted(maps.Keys(source.Commands))))
	fmt.Fprintf(w, "api, finish = guard(%s, all_commands, open_journal, locate, %q)\n", commandTable(w, spelled), mode)
}

// commandTable defines the functions that record the commands, and returns the table for the guard.
func commandTable(w *strings.Builder, spellings []string) string {
	defined := map[string]bool{"": true}
	entries := make([]string, len(spellings))
	for i, spelling := range spellings {
		name := strings.ToUpper(spelling)
		command := source.Commands[name]
		if !defined[command.Undo] {
			defined[command.Undo] = true
			define(w, command.Undo, "undo/"+command.Undo)
		}
		entries[i] = fmt.Sprintf("[%q]={%q,%q,%s}", spelling, name, command.Keys, command.Undo)
	}
	return "{" + strings.Join(entries, ",") + "}"
}

// codeArguments returns the arguments codes and strict of lua/run.lua.
func codeArguments(codes []source.Code) string {
	if len(codes) == 0 {
		return "nil, false"
	}
	var entries []string
	strict := false
	for _, code := range codes {
		strict = strict || !code.Refusal
		entries = append(entries, fmt.Sprintf("[%q]=%t", code.Value, !code.Refusal))
		if _, err := strconv.ParseInt(code.Value, 10, 64); err == nil {
			entries = append(entries, fmt.Sprintf("[%s]=%t", code.Value, !code.Refusal))
		}
	}
	return fmt.Sprintf("{%s}, %t", strings.Join(entries, ","), strict)
}
