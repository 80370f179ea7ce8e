package engine

import (
	"fmt"

	"github.com/stockade-go/stockade/internal/core/lua"
)

// Op describes how the requests of a batch become one script call.
type Op[Req, Res any] struct {
	// Name labels the operation in hooks, such as "sale.order".
	Name string
	// Capacity bounds the total Weight of a script call, and of a pipeline of
	// them. Choose it so that a full one keeps Redis busy for under a millisecond.
	Capacity int
	// Encode names the script and adds all keys, then all arguments.
	Encode func(cmd *Command, reqs []Req)
	// Decode fills in a result for each request. The reply is what the entry file
	// returned: an int64, a string, nil or a []any. An error fails the whole
	// batch, so a refusal of one request belongs in its result.
	Decode func(reply any, reqs []Req, results []Res) error
}

// Effect says what running a request twice would do.
type Effect uint8

const (
	// Once is for requests that must not be repeated: a lost reply is ErrOutcomeUnknown.
	Once Effect = iota
	// Idempotent requests are sent again, when the lost attempt can no longer run.
	Idempotent
	// ReadOnly requests are sent again at once, and their outcome is never unknown.
	ReadOnly
)

// Call says how one request may be sent.
type Call struct {
	// Key routes the request. All its keys must be in this key's slot.
	Key string
	// Group keeps batches apart: only requests of the same group share a script call.
	Group string
	// Alone gives the request a script call to itself. It is still pipelined.
	Alone bool
	// Weight is the request's share of Op.Capacity, by work and by bytes; zero counts as 1.
	Weight int
	Effect Effect
	// Replicate holds the result back until the replicas have the write. WAIT
	// covers only the connection's own writes, so the script must make a real
	// write even when it only replays an earlier one.
	Replicate bool
	// Divisible means that the caller has another way to reach the request's keys,
	// so CROSSSLOT, or a TRYAGAIN that is its own, ends the call at once.
	Divisible bool
}

// Command is a script call under construction.
type Command struct {
	Script *lua.Script
	// Resent means that an earlier attempt of some request may have run.
	Resent bool
	// WaitFollows means that the engine sends WAIT after the script, which must then write.
	WaitFollows bool

	args     []any
	keyCount int
}

// commandHead is the room for EVALSHA, the script and the number of keys.
const commandHead = 3

// Key adds keys. All keys come before the first argument.
func (c *Command) Key(keys ...string) {
	c.keyCount += len(keys)
	c.Arg(keys...)
}

// Arg adds arguments.
func (c *Command) Arg(args ...string) {
	for _, arg := range args {
		c.args = append(c.args, arg)
	}
}

// Ref adds an argument without allocating. It must not change while the batch is in flight.
func (c *Command) Ref(arg *string) { c.args = append(c.args, arg) }

// Bytes adds an argument that was built in a buffer.
func (c *Command) Bytes(arg []byte) { c.args = append(c.args, arg) }

// Int adds a decimal argument.
func (c *Command) Int(arg int64) { c.args = append(c.args, arg) }

// BadReply is the error for a reply that Decode does not understand.
func BadReply(reply any) error {
	return fmt.Errorf("unexpected reply from the script: %.200s", fmt.Sprint(reply))
}
