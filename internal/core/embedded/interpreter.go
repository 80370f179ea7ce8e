package embedded

import (
	"bufio"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	luajson "github.com/alicebob/miniredis/v2/gopher-json"
	"github.com/alicebob/miniredis/v2/server"
	lua "github.com/yuin/gopher-lua"
)

// maxStack leaves room for the 8,000 values that Redis lets a script unpack.
const maxStack = 1 << 16

// interpreter is the Lua that scripts see. Like Redis, it keeps one state for all of them.
type interpreter struct {
	state  *lua.LState
	server *server.Server

	// These are of the script that is running.
	session  any
	readOnly bool
}

func newInterpreter(srv *server.Server) *interpreter {
	l := lua.NewState(lua.Options{SkipOpenLibs: true, RegistryMaxSize: maxStack, RegistryGrowStep: 1024})
	in := &interpreter{state: l, server: srv}
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenTable, lua.OpenString, lua.OpenMath, lua.OpenCoroutine} {
		open(l)
	}
	luajson.Loader(l)
	l.SetGlobal("cjson", l.Get(-1))
	l.SetTop(0)
	for _, name := range []string{"dofile", "loadfile", "module", "print", "require"} {
		l.SetGlobal(name, lua.LNil)
	}
	clampFind(l)
	library := func(functions map[string]lua.LGFunction) *lua.LTable { return l.SetFuncs(l.NewTable(), functions) }
	l.SetGlobal("struct", library(map[string]lua.LGFunction{"pack": structPack, "unpack": structUnpack, "size": structSize}))
	l.SetGlobal("cmsgpack", library(map[string]lua.LGFunction{"pack": msgpackPack, "unpack": msgpackUnpack}))

	redis := library(map[string]lua.LGFunction{
		"call":         in.call,
		"pcall":        func(l *lua.LState) int { return push(l, in.command(l)) },
		"sha1hex":      func(l *lua.LState) int { return push(l, lua.LString(sha1Hex(l.CheckString(1)))) },
		"error_reply":  func(l *lua.LState) int { return push(l, tagged(l, "err", l.CheckString(1))) },
		"status_reply": func(l *lua.LState) int { return push(l, tagged(l, "ok", l.CheckString(1))) },
		"setresp":      setResp,
		"log":          func(*lua.LState) int { return 0 },

		"replicate_commands": func(l *lua.LState) int { return push(l, lua.LTrue) },
	})
	for level, name := range []string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"} {
		redis.RawSetString(name, lua.LNumber(level))
	}
	l.SetGlobal("redis", redis)
	l.SetGlobal("server", redis)

	refuse := func(l *lua.LState) int {
		l.RaiseError("Script attempted to access nonexistent global variable '%s'", l.Get(2))
		return 0
	}
	l.SetMetatable(l.G.Global, library(map[string]lua.LGFunction{"__index": refuse, "__newindex": refuse}))
	return in
}

// setResp allows the version that is always in use, which a rollback asks for.
func setResp(l *lua.LState) int {
	if l.CheckInt(1) != 2 {
		l.RaiseError("the embedded server gives scripts only RESP2")
	}
	return 0
}

// clampFind has string.find start no later than the end of the text, where gopher-lua would fail.
func clampFind(l *lua.LState) {
	library := l.GetGlobal("string")
	find := l.GetField(library, "find").(*lua.LFunction).GFunction
	l.SetField(library, "find", l.NewFunction(func(l *lua.LState) int {
		if end := len(l.CheckString(1)) + 1; l.OptInt(3, 1) > end {
			l.Replace(3, lua.LNumber(end))
		}
		return find(l)
	}))
}

// run returns the script's result, or its failure as an error reply.
func (in *interpreter) run(script *lua.LFunction, keys, args []string) lua.LValue {
	l := in.state
	defer l.SetTop(0)
	for name, values := range map[string][]string{"KEYS": keys, "ARGV": args} {
		table := l.CreateTable(len(values), 0)
		for _, value := range values {
			table.Append(lua.LString(value))
		}
		l.G.Global.RawSetString(name, table)
	}
	l.Push(script)
	failure, failed := errors.AsType[*lua.ApiError](l.PCall(0, 1, nil))
	if !failed {
		return l.Get(-1)
	}
	if _, isReply := tag(failure.Object, "err"); isReply {
		return failure.Object
	}
	return tagged(l, "err", "ERR "+failure.Object.String())
}

func (in *interpreter) call(l *lua.LState) int {
	reply := in.command(l)
	if _, failed := tag(reply, "err"); failed {
		l.Error(reply, 0)
	}
	return push(l, reply)
}

// command runs the command that is on the stack.
func (in *interpreter) command(l *lua.LState) lua.LValue {
	args := make([]string, max(l.GetTop(), 1))
	for i := range args {
		switch arg := l.Get(i + 1).(type) {
		case lua.LString:
			args[i] = string(arg)
		case lua.LNumber:
			args[i] = strconv.FormatFloat(float64(arg), 'g', 17, 64)
		default:
			return tagged(l, "err", "ERR Lua redis lib command arguments must be strings or integers")
		}
	}
	switch name := strings.ToUpper(args[0]); {
	case name == "SCRIPT" || strings.HasPrefix(name, "EVAL"):
		return tagged(l, "err", "ERR This Redis command is not allowed from script")
	case in.readOnly && in.server.IsRegisteredCommand(name) && !in.server.IsReadOnlyCommand(name):
		return tagged(l, "err", "ERR Write commands are not allowed from read-only scripts.")
	}
	raw := capture(in.session, func(out *server.Peer) { in.server.Dispatch(out, args) })
	reply, err := server.ParseReply(bufio.NewReaderSize(strings.NewReader(raw), len(raw)))
	if err != nil {
		return tagged(l, "err", err.Error())
	}
	return fromReply(l, reply)
}

func fromReply(l *lua.LState, reply any) lua.LValue {
	switch reply := reply.(type) {
	case int:
		return lua.LNumber(reply)
	case string:
		return lua.LString(reply)
	case server.Simple:
		return tagged(l, "ok", string(reply))
	case []any:
		table := l.CreateTable(len(reply), 0)
		for _, element := range reply {
			table.Append(fromReply(l, element))
		}
		return table
	}
	return lua.LFalse
}

func writeReply(out *server.Peer, value lua.LValue) {
	if text, isError := tag(value, "err"); isError {
		out.WriteError(text)
		return
	}
	if text, isStatus := tag(value, "ok"); isStatus {
		out.WriteInline(text)
		return
	}
	switch value := value.(type) {
	case lua.LNumber:
		out.WriteInt(int(value))
	case lua.LString:
		out.WriteBulk(string(value))
	case *lua.LTable:
		length := 0
		for value.RawGetInt(length+1) != lua.LNil {
			length++
		}
		out.WriteLen(length)
		for i := range length {
			writeReply(out, value.RawGetInt(i+1))
		}
	default:
		if value == lua.LTrue {
			out.WriteInt(1)
		} else {
			out.WriteNull()
		}
	}
}

// tagged returns an error or a status as Lua holds it: a table with the one field err or ok.
func tagged(l *lua.LState, field, text string) *lua.LTable {
	table := l.CreateTable(0, 1)
	table.RawSetString(field, lua.LString(text))
	return table
}

// tag is the reverse of tagged.
func tag(value lua.LValue, field string) (text string, found bool) {
	if table, isTable := value.(*lua.LTable); isTable {
		text, found := table.RawGetString(field).(lua.LString)
		return string(text), found
	}
	return "", false
}

func push(l *lua.LState, result lua.LValue) (count int) {
	l.Push(result)
	return 1
}

func sha1Hex(text string) string {
	sum := sha1.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}
