// Package plain runs the scripts of package sale that share no batch, and whose reply the caller decodes.
package plain

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

// So many calls are pipelined together.
const pipelined = 32

// Script is one entry file. Its calls may be repeated.
type Script struct {
	batcher *engine.Batcher[request, any]
}

type request struct {
	keys, args []string
}

// New returns the script in lua/entry with a name.
func New(e *engine.Engine, scripts *lua.Package, name string) Script {
	script := scripts.Script("entry." + name)
	return Script{engine.NewBatcher(e, engine.Op[request, any]{
		Name: "sale." + name, Capacity: pipelined,
		Encode: func(cmd *engine.Command, reqs []request) {
			cmd.Script = script
			cmd.Key(reqs[0].keys...)
			for i := range reqs[0].args {
				cmd.Ref(&reqs[0].args[i])
			}
		},
		Decode: func(reply any, _ []request, results []any) error {
			results[0] = reply
			return nil
		},
	})}
}

// Write runs the script on keys of one slot.
func (s Script) Write(ctx context.Context, keys []string, args ...string) (Reply, error) {
	reply, err := s.batcher.Do(ctx, engine.Call{Key: keys[0], Alone: true, Effect: engine.Idempotent}, request{keys, args})
	return Reply{reply}, err
}

// Read runs a call that is harmless whenever it arrives.
func (s Script) Read(ctx context.Context, key string, args ...string) (Reply, error) {
	reply, err := s.batcher.Do(ctx, engine.Call{Key: key, Alone: true, Effect: engine.ReadOnly}, request{[]string{key}, args})
	return Reply{reply}, err
}

// Reply is what a script returned. Each method returns zero if it is of another kind.
type Reply struct{ value any }

// Text returns a string.
func (r Reply) Text() string {
	text, _ := r.value.(string)
	return text
}

// Int returns a number.
func (r Reply) Int() int64 {
	number, _ := r.value.(int64)
	return number
}

// List returns the values of an array, of which there must be at least so many.
func (r Reply) List(least int) ([]Reply, error) {
	values, isList := r.value.([]any)
	if !isList || len(values) < least {
		return nil, engine.Unavailable(engine.BadReply(r.value))
	}
	list := make([]Reply, len(values))
	for i, value := range values {
		list[i] = Reply{value}
	}
	return list, nil
}

// Texts returns the strings of an array.
func (r Reply) Texts() []string {
	values, _ := r.value.([]any)
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i], _ = value.(string)
	}
	return texts
}

// ServerOf returns a short name for the run of the server that has a key. A cursor
// of SCAN means nothing to another run, which hashes with another seed.
func ServerOf(ctx context.Context, e *engine.Engine, key string) (string, error) {
	primary, err := e.Primary(ctx, key)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, e.Config().Timeout)
	defer cancel()
	info, err := engine.Await(ctx, func() (string, error) { return primary.Info(ctx, "server").Result() })
	if _, refused := errors.AsType[redis.Error](err); err != nil && !refused {
		return "", engine.Unavailable(err)
	}
	_, run, _ := strings.Cut(info, "run_id:")
	run, _, _ = strings.Cut(run, "\r")
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(run))), nil
}
