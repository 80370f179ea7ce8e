package script

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/script/internal/source"
)

// Script is one script of a Runner. It is safe for concurrent use.
type Script struct {
	runner *Runner
	file   string
	text   source.File
	header source.Header
	lua    *lua.Script
	meter  meter

	debugVariants sync.Map // DebugOptions to *lua.Script
}

// Run calls the script. Keys are used as given, without the client's prefix.
//
// An argument is a string, []byte, bool (1 or 0), integer, float or
// encoding.BinaryMarshaler, or a slice of those, which is spread out. One that
// the header declares as json may be any value.
//
// If the script fails, the error is an *Error. If it replies with a @refusal,
// the error matches stockade.ErrRefused, stockade.Code gives its name, and the
// reply is returned as well.
func (s *Script) Run(ctx context.Context, keys []string, args ...any) (_ Reply, err error) {
	ctx, op := s.runner.engine.Begin(ctx, "script.run", s.file)
	defer op.End(&err)
	start := time.Now()
	value, err := s.send(ctx, s.lua, keys, args)
	if err != nil {
		err = s.explain(ctx, err, DebugOptions{})
		s.meter.observe(time.Since(start), &s.meter.errors)
		return Reply{}, err
	}
	reply, refusal := s.matchCode(value)
	if refusal != nil {
		s.meter.observe(time.Since(start), &s.meter.refusals)
		return reply, refusal
	}
	s.meter.observe(time.Since(start), nil)
	return reply, nil
}

func (s *Script) send(ctx context.Context, wrapped *lua.Script, keys []string, args []any) (any, error) {
	// The engine may still be sending the keys after ctx has ended.
	req := request{lua: wrapped, keys: slices.Clone(keys)}
	var err error
	if req.args, err = s.encode(args); err != nil {
		return nil, err
	}
	weight, err := s.checkInput(&req)
	if err != nil {
		return nil, err
	}
	if err := s.checkSlots(keys); err != nil {
		return nil, err
	}

	call := engine.Call{Alone: true, Weight: weight, Replicate: s.header.Replicate}
	if len(keys) > 0 {
		call.Key = keys[0]
	}
	if s.header.ReadOnly {
		call.Effect = engine.ReadOnly
	} else if s.header.Idempotent {
		call.Effect = engine.Idempotent
	}
	value, err := s.runner.batcher.Do(ctx, call, req)
	if err != nil {
		// A proxy may have revealed its slots only now.
		if crossed := s.checkSlots(keys); crossed != nil && redis.HasErrorPrefix(err, "CROSSSLOT") {
			return nil, crossed
		}
		return nil, s.blameWidth(err, &req)
	}
	return value, err
}

// matchCode looks a reply up among the header's codes.
func (s *Script) matchCode(value any) (Reply, error) {
	reply := Reply{value: value}
	if len(s.header.Codes) == 0 {
		return reply, nil
	}
	given := reply.codeValue()
	for _, code := range s.header.Codes {
		if code.Value != given {
			continue
		}
		if reply.code = code.Name; code.Refusal {
			return reply, engine.NewError(engine.ErrRefused, code.Name, s.file+": refused: "+code.Name)
		}
	}
	return reply, nil
}

// Load puts the script in the cache of every primary, which also finds syntax
// errors. Run does not need it. It returns the SHA-1 of the script with its
// rollback, which any client can call with EVALSHA.
func (s *Script) Load(ctx context.Context) (sha string, err error) {
	wrapped := s.assemble(DebugOptions{}, false)
	_, err = engine.AwaitWithin(ctx, s.runner.engine.Config().Timeout, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, s.runner.engine.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
			return primary.ScriptLoad(ctx, wrapped.Source).Err()
		})
	})
	switch {
	case err == nil:
		return wrapped.SHA, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	}
	return "", s.notStarted(ctx, err)
}

// Name returns the script's file without ".lua". Runner.Script takes it.
func (s *Script) Name() string {
	if extension := path.Ext(s.file); strings.EqualFold(extension, ".lua") {
		return strings.TrimSuffix(s.file, extension)
	}
	return s.file
}

// Source returns the script as it was written, without a byte order mark or carriage returns.
func (s *Script) Source() string { return s.text.Shebang + s.text.Body }
