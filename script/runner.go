// Package script runs your own Lua scripts so that each call happens once, and
// whole or not at all.
//
// A script that fails has its writes undone, and a lost reply is reported as
// stockade.ErrOutcomeUnknown and not sent again. An optional header declares
// keys, arguments and codes, and calls are checked against it:
//
//	-- @key stock
//	-- @arg quantity integer
//	-- @refusal -1 sold_out
//	local left = redis.call('DECRBY', KEYS[1], ARGV[1])
//	return left < 0 and -1 or left
//
// Package check finds mistakes in scripts without running them.
package script

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

// Config says which scripts a Runner starts with.
type Config struct {
	// Files is searched for .lua files, in all its folders. It may be nil.
	Files fs.FS
}

// Runner holds scripts, and pipelines the calls of all of them. It is safe for concurrent use.
type Runner struct {
	engine  *engine.Engine
	batcher *engine.Batcher[request, any]

	mu      sync.RWMutex
	scripts map[string]*Script
}

// request is one call of a script.
type request struct {
	lua  *lua.Script
	keys []string
	args []string
}

// pipelineCalls is how many small calls travel in one round trip.
const pipelineCalls = 128

// New reads the scripts and their headers. It does not contact Redis.
func New(client *stockade.Client, config Config) (*Runner, error) {
	if client == nil {
		return nil, engine.Invalidf("the client is nil")
	}
	r := &Runner{engine: (*engine.Engine)(client), scripts: map[string]*Script{}}
	r.batcher = engine.NewBatcher(r.engine, engine.Op[request, any]{
		Name:     "script.run",
		Capacity: pipelineCalls,
		Encode: func(cmd *engine.Command, reqs []request) {
			req := &reqs[0]
			cmd.Script = req.lua
			cmd.Key(req.keys...)
			for i := range req.args {
				cmd.Ref(&req.args[i])
			}
		},
		Decode: func(reply any, _ []request, results []any) error {
			results[0] = reply
			return nil
		},
	})
	if config.Files == nil {
		return r, nil
	}
	scripts, err := parseAll(config.Files)
	if err != nil {
		return nil, err
	}
	for _, s := range scripts {
		if _, err := r.add(s); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Add adds a script from elsewhere than Config.Files. Errors will name file.
func (r *Runner) Add(file string, text []byte) (*Script, error) {
	s, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	return r.add(s)
}

func (r *Runner) add(s *Script) (*Script, error) {
	s.runner, s.lua = r, s.assemble(DebugOptions{}, s.header.Idempotent)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scripts[s.file] != nil {
		return nil, engine.Invalidf("the script %s was added already", s.file)
	}
	r.scripts[s.file] = s
	return s, nil
}

// Script returns the script with a path in Config.Files, such as
// "lua/deduct.lua". The ".lua" may be left out.
func (r *Runner) Script(file string) (*Script, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, candidate := range []string{file, file + ".lua"} {
		if s := r.scripts[candidate]; s != nil {
			return s, nil
		}
	}
	for _, s := range r.scripts {
		if s.Name() == file {
			return s, nil // its file ends in .LUA
		}
	}
	return nil, notFound(file, slices.Sorted(maps.Keys(r.scripts)))
}

// Scripts returns every script, in the order of their files.
func (r *Runner) Scripts() []*Script {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.scripts), func(a, b *Script) int { return cmp.Compare(a.file, b.file) })
}

// Stats returns the figures of every script, by file.
func (r *Runner) Stats() map[string]Stats {
	r.mu.RLock()
	defer r.mu.RUnlock()
	stats := make(map[string]Stats, len(r.scripts))
	for file, s := range r.scripts {
		stats[file] = s.Stats()
	}
	return stats
}
