package embedded

import (
	"bufio"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/alicebob/miniredis/v2/server"
	lua "github.com/yuin/gopher-lua"
)

// scripts takes over EVAL, EVALSHA and SCRIPT, because miniredis lets nobody add to its interpreter.
type scripts struct {
	server *server.Server
	// enterScript does nothing but call enterCommand, a name that no client knows. See atomically.
	enterCommand, enterScript string

	entering sync.Mutex
	pending  atomic.Pointer[func(session any)]

	// These are used only inside atomically.
	interpreter *interpreter
	bySHA       map[string]*lua.LFunction
}

func newScripts(srv *server.Server) *scripts {
	name := rand.Text()
	return &scripts{
		server:       srv,
		enterCommand: name,
		enterScript:  "redis.call('" + name + "')",
		interpreter:  newInterpreter(srv),
		bySHA:        map[string]*lua.LFunction{},
	}
}

// intercept sees every command first, and reports whether it has answered.
func (s *scripts) intercept(client *server.Peer, command string, args ...string) bool {
	switch command {
	case s.enterCommand:
		if run := s.pending.Swap(nil); run != nil {
			(*run)(client.Ctx)
			client.WriteOK()
		} else {
			client.WriteError("ERR the embedded server runs no scripts in a transaction")
		}
	case "EVAL", "EVAL_RO", "EVALSHA", "EVALSHA_RO":
		if len(args) < 2 || args[0] == s.enterScript {
			return false
		}
		s.atomically(client, func(out *server.Peer, session any) { s.eval(out, session, command, args) })
	case "SCRIPT":
		s.atomically(client, func(out *server.Peer, _ any) { s.manage(out, args) })
	case "INFO":
		if len(args) != 1 || !strings.EqualFold(args[0], "memory") {
			return false
		}
		client.WriteBulk("# Memory\r\nmaxmemory:0\r\nmaxmemory_policy:noeviction\r\n") // which locks ask about
	default:
		return false
	}
	return true
}

// atomically calls run from within a script of miniredis's own. So miniredis checks the password and
// keeps other clients out meanwhile, and run gets a session whose commands do not wait for that lock.
func (s *scripts) atomically(client *server.Peer, run func(out *server.Peer, session any)) {
	var reply string
	enter := func(session any) {
		reply = capture(client.Ctx, func(out *server.Peer) {
			out.Resp3 = client.Resp3
			run(out, session)
		})
	}
	s.entering.Lock()
	s.pending.Store(&enter)
	refusal := capture(client.Ctx, func(out *server.Peer) { s.server.Dispatch(out, []string{"EVAL", s.enterScript, "0"}) })
	if s.pending.Swap(nil) != nil {
		reply = refusal
	}
	s.entering.Unlock()
	client.WriteRaw(reply)
}

// capture returns what write sends to a client with that session.
func capture(session any, write func(*server.Peer)) string {
	var reply strings.Builder
	peer := server.NewPeer(bufio.NewWriterSize(&reply, 256))
	peer.Ctx = session
	write(peer)
	peer.Flush()
	return reply.String()
}

func (s *scripts) eval(out *server.Peer, session any, command string, args []string) {
	sha, values := strings.ToLower(args[0]), args[2:]
	if !strings.HasPrefix(command, "EVALSHA") {
		var err error
		if sha, err = s.load(args[0]); err != nil {
			out.WriteError("ERR Error compiling script: " + err.Error())
			return
		}
	}
	keyCount, err := strconv.Atoi(args[1])
	switch script := s.bySHA[sha]; {
	case err != nil || keyCount < 0 || keyCount > len(values):
		out.WriteError("ERR Number of keys must be from 0 to the number of args")
	case script == nil:
		out.WriteError("NOSCRIPT No matching script. Please use EVAL.")
	default:
		s.interpreter.session, s.interpreter.readOnly = session, strings.HasSuffix(command, "_RO")
		writeReply(out, s.interpreter.run(script, values[:keyCount], values[keyCount:]))
	}
}

func (s *scripts) load(source string) (sha string, err error) {
	if sha = sha1Hex(source); s.bySHA[sha] != nil {
		return sha, nil
	}
	s.bySHA[sha], err = compile(s.interpreter.state, source)
	return sha, err
}

func (s *scripts) manage(out *server.Peer, args []string) {
	is := func(subcommand string) bool { return len(args) > 0 && strings.EqualFold(args[0], subcommand) }
	switch {
	case is("LOAD") && len(args) == 2:
		if sha, err := s.load(args[1]); err != nil {
			out.WriteError("ERR Error compiling script: " + err.Error())
		} else {
			out.WriteBulk(sha)
		}
	case is("EXISTS"):
		out.WriteLen(len(args) - 1)
		for _, sha := range args[1:] {
			if s.bySHA[strings.ToLower(sha)] != nil {
				out.WriteInt(1)
			} else {
				out.WriteInt(0)
			}
		}
	case is("FLUSH"):
		clear(s.bySHA)
		out.WriteOK()
	default:
		out.WriteError("ERR the embedded server knows only SCRIPT LOAD, EXISTS and FLUSH")
	}
}
