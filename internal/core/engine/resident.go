package engine

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
)

// EVALSHA makes a script's modules anew in each call, which is most of the cost
// of a small batch. A Function keeps them, so a busy script is also installed as
// one. That is only for speed: wherever Functions are missing, denied or lost,
// the same code runs by EVALSHA.
const (
	// A short-lived program, such as a command, leaves nothing installed.
	callsBeforeInstall = 32
	// Two releases on one server replace each other's library, at most this often.
	installInterval = time.Minute
)

// residence is what is known of one script's Function on one node.
type residence struct {
	installed   atomic.Bool
	calls       atomic.Int64 // by EVALSHA
	nextInstall atomic.Int64 // an instant
}

// residenceOf returns nil unless the script can be called as a Function now.
func (e *Engine) residenceOf(n *node, script *lua.Script) *residence {
	if script.Resident == nil {
		return nil
	}
	known, found := n.residents.Load(script)
	if !found {
		known, _ = n.residents.LoadOrStore(script, new(residence))
	}
	r := known.(*residence)
	if r.installed.Load() {
		return r
	}
	next := r.nextInstall.Load()
	// A Function is stored and replicated, and a program that only reads must change nothing.
	due := r.calls.Add(1) >= callsBeforeInstall && now() >= instant(next) && e.hasWritten.Load()
	if due && r.nextInstall.CompareAndSwap(next, int64(now()+installInterval)) {
		go func() { r.installed.Store(e.install(n, script.Resident())) }()
	}
	return nil
}

// install reports whether the Function is there and may be called.
func (e *Engine) install(n *node, resident *lua.Resident) bool {
	if e.flights.Enter() != nil {
		return false
	}
	defer e.flights.Leave()
	const passedDeadline = 0 // so the call runs nothing
	probe := func() error { return n.client.FCall(e.life, resident.Function, nil, passedDeadline).Err() }
	err := probe()
	if redis.HasErrorPrefix(err, "Function not found") {
		if err = n.client.FunctionLoadReplace(e.life, resident.Library.Source).Err(); err == nil {
			err = probe()
		}
	}
	if err != nil {
		e.config.Logger.Debug("A script stays on EVALSHA, which is slower than a Function", "function", resident.Function, "error", err)
	}
	return err == nil
}

// functionRefusals begin the replies with which Redis declines to start a
// Function, where it might still start the script: a full or read-only server
// runs a script as far as its first write.
var functionRefusals = []string{"Function not found", "unknown command", "NOPERM", "OOM", "READONLY", "NOREPLICAS", "MISCONF", "Can not run script"}

// classify turns the call's error into a failure.
func (c *scriptCall) classify(err error) *failure {
	if c.resident == nil {
		return classify(err, c.name.written, c.script)
	}
	var reply redis.Error
	if errors.As(err, &reply) && !raisedInLua(reply.Error()) {
		for _, refusal := range functionRefusals {
			if redis.HasErrorPrefix(err, refusal) {
				c.resident.installed.Store(false)
				return &failure{cause: err, remedy: retryWithSource}
			}
		}
	}
	return classify(err, c.name.written, c.script.Resident().Library)
}

// raisedInLua reports whether an error came from a script or a Function that had started.
func raisedInLua(message string) bool {
	return strings.Contains(message, "user_script") || strings.Contains(message, "user_function")
}
