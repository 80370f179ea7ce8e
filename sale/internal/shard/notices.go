package shard

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// How long a follower waits before it asks Redis: with a subscription, and without one.
const (
	subscribedTimeout = 100 * time.Millisecond
	pollingTimeout    = 2 * time.Millisecond
)

// notices passes what leaders publish to this process's replicas, over one
// connection that is opened when it first follows one.
type notices struct {
	pool       *Pool
	start      sync.Once
	subscribed atomic.Bool
}

func (n *notices) channel() string { return n.pool.Engine.Config().Prefix + "sales:committed" }

func (n *notices) timeout() time.Duration {
	if n.subscribed.Load() {
		return subscribedTimeout
	}
	return pollingTimeout
}

func (n *notices) listen() {
	n.start.Do(func() {
		n.pool.Go(func() {
			n.pool.Engine.Listen(n.pool.Life, engine.Listener{Channel: n.channel(), OnState: n.subscribed.Store, OnMessage: n.deliver})
		})
	})
}

func encodeNotice(s *Shard, notice *replica.Notice) string {
	vacant := int64(0)
	if notice.Vacant {
		vacant = 1
	}
	p := make(codec.Pack, 0, 96+42*len(notice.IDs)).Int(codec.Version).Text(s.Sale.Name).Int(s.Sale.ID).Int(int64(s.Index))
	return string(p.Int(notice.Epoch).Int(notice.First).Int(vacant).Texts(notice.IDs...))
}

func (n *notices) deliver(message string) {
	u := codec.Unpacking(message)
	version, sale, id, index := u.Int(), n.pool.Remembered(u.Text()), u.Int(), u.Int()
	if version != codec.Version || sale == nil || sale.ID != id || !sale.HasLedger() || index < 0 || index >= int64(len(sale.Shards)) {
		return
	}
	notice := replica.Notice{Epoch: u.Int(), First: u.Int(), Vacant: u.Int() == 1, IDs: u.Texts()}
	if u.Err() == nil {
		sale.Shards[index].Replica.Hear(notice)
	}
}
