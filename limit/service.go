package limit

import (
	"context"
	"embed"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

//go:embed lua
var luaFiles embed.FS

var (
	scripts     = lua.NewPackage("limit", luaFiles)
	homeScript  = scripts.Script("at_home")
	takeScript  = scripts.Script("take")
	hubScript   = scripts.Script("at_hub")
	lendScript  = scripts.Script("lend")
	countScript = scripts.Script("count")
)

// letters is how the scripts know each Algorithm.
var letters = map[Algorithm]byte{TokenBucket: 'b', FixedWindow: 'f', SlidingWindow: 'w', SlidingLog: 'l'}

// service is what all limiters and counters of one Client share, so that they
// cost little to make and their calls travel together.
type service struct {
	engine *engine.Engine

	stateKeys, receiptKeys, counterKeys *keyPrefixes
	hubKey                              string

	home, hub *engine.Batcher[request, verdict]
	lender    *engine.Batcher[loanRequest, string]
	counter   *engine.Batcher[counterRequest, counterReply]

	clockSkew atomic.Int64 // the server's clock less ours, as last seen at the edge of a calendar period
	local     localLimits
}

// services maps each open *stockade.Client to its *service.
var services sync.Map

func serviceOf(client *stockade.Client) (*service, error) {
	if client == nil {
		return nil, engine.Invalidf("the client is nil")
	}
	known, found := services.Load(client)
	if !found {
		e := (*engine.Engine)(client)
		if known, found = services.LoadOrStore(client, newService(e)); !found {
			e.OnClose(func(context.Context) error {
				services.Delete(client)
				return nil
			})
		}
	}
	return known.(*service), nil
}

func newService(e *engine.Engine) *service {
	prefix := e.Config().Prefix
	s := &service{
		engine:      e,
		stateKeys:   newKeyPrefixes(prefix, "limit"),
		receiptKeys: newKeyPrefixes(prefix, "limit-id"),
		counterKeys: newKeyPrefixes(prefix, "counter"),
		hubKey:      prefix + "limit-hub",
		home:        engine.NewBatcher(e, homeOp),
		lender:      engine.NewBatcher(e, lendOp),
		counter:     engine.NewBatcher(e, counterOp),
	}
	s.hub = engine.NewBatcher(e, hubOp(s.hubKey))
	return s
}

// now is the best guess of the server's time.
func (s *service) now() time.Time {
	return time.Now().Add(time.Duration(s.clockSkew.Load()))
}
