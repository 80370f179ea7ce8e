package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/lua"
)

// ScriptError is an error that a script raised or returned.
type ScriptError struct {
	// Message has its positions as file:line.
	Message string
}

func (e *ScriptError) Error() string { return e.Message }

// remedy is what might make the next attempt succeed.
type remedy uint8

const (
	giveUp remedy = iota
	retryLater
	retryElsewhere
	retryAsking
	retryAlone
	retryBySlot
	retryWithSource
	retryLonger
)

// failure is why an attempt has no result.
type failure struct {
	cause        error
	remedy       remedy
	address      string // of a redirection
	mayHaveRun   bool
	silent       bool // the node did not answer
	unreplicated bool // it ran, and callers that need no replicas have their results
	voidAt       instant
	since        instant // when the trouble began
}

// routine reports whether the failure is part of normal operation.
func (f *failure) routine() bool { return f.remedy > retryLater }

// remedies are for the replies with which Redis declines to start a script.
var remedies = map[string]remedy{
	"NOSCRIPT": retryWithSource, "MOVED": retryElsewhere, "ASK": retryAsking,
	"TRYAGAIN": retryAlone, "CROSSSLOT": retryBySlot,
	"LOADING": retryLater, "BUSY": retryLater, "CLUSTERDOWN": retryLater, "MASTERDOWN": retryLater,
	"NOAUTH": giveUp, "WRONGPASS": giveUp, "NOPERM": giveUp,
}

// classify turns an error from go-redis into a failure. written says whether
// the call of script reached a connection.
func classify(err error, written bool, script *lua.Script) *failure {
	var reply redis.Error
	if errors.Is(err, redis.ErrClosed) && !written {
		return &failure{cause: err}
	}
	if !errors.As(err, &reply) {
		return &failure{cause: err, remedy: retryLater, mayHaveRun: written, silent: true}
	}
	message := reply.Error()
	code, rest, _ := strings.Cut(message, " ")
	if remedy, declined := remedies[code]; declined && !raisedInLua(message) {
		_, address, _ := strings.Cut(rest, " ")
		return &failure{cause: err, remedy: remedy, address: address}
	}
	if !written {
		if redis.IsMaxClientsError(err) {
			return &failure{cause: err, remedy: retryLater}
		}
		return &failure{cause: err}
	}
	located := &ScriptError{Message: script.Locate(message)}
	if !script.Enveloped {
		return &failure{cause: located}
	}
	return classifyOwn(located)
}

// classifyOwn sorts the errors of Stockade's scripts. They read every key
// before they write, and Redis refuses writes only at a script's first, so
// nothing has changed after the ones named here.
func classifyOwn(err *ScriptError) *failure {
	says := func(text string) bool { return strings.Contains(err.Message, text) }
	switch {
	case says("OOM command"):
		return &failure{cause: fmt.Errorf("%w (%s)", ErrOutOfMemory, err.Message)}
	case says("WRONGTYPE"):
		return &failure{cause: fmt.Errorf("%w (%s)", ErrWrongType, err.Message)}
	case says("READONLY"), says("NOREPLICAS"), says("MISCONF"):
		return &failure{cause: errors.New(err.Message), remedy: retryLater}
	}
	return &failure{cause: err, mayHaveRun: true}
}

// react updates what the engine knows after a failure of a batch made at created.
func (e *Engine) react(target *node, f *failure, created instant) *failure {
	switch f.remedy {
	case retryLater:
		f.since = min(created, e.noteFailure(target, f.cause))
		e.refreshTopology()
	case retryElsewhere, retryAsking:
		if e.cluster == nil {
			f.remedy, f.cause = giveUp, fmt.Errorf("this server is a Cluster node, so it needs a Cluster client: %w", f.cause)
		}
		e.refreshTopology()
	case retryBySlot:
		e.slotted.Store(true)
	default:
	}
	return f
}
