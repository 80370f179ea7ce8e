package format1_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// life is the steps that a process has left. After the last, none of its writes reaches Redis or SQL.
type life struct {
	steps atomic.Int64
	die   context.CancelFunc
}

var errKilled = errors.New("killed")

func (l *life) step() error {
	if l.steps.Add(-1) < 0 {
		l.die()
		return errKilled
	}
	return nil
}

// mortalConn counts each script call as a step, unless it runs a plain command that only reads.
type mortalConn struct {
	net.Conn
	life *life
}

func (c mortalConn) Write(data []byte) (int, error) {
	has := func(word string) bool { return bytes.Contains(bytes.ToLower(data), []byte("\r\n"+word)) }
	isStep := (has("eval") || has("fcall")) && !has("hmget") && !has("hget") && !has("hscan")
	if (isStep || c.life.steps.Load() < 0) && c.life.step() != nil {
		return 0, errKilled
	}
	return c.Conn.Write(data)
}

// mortalLedger counts the writes of an upgrade and a rebuild as steps.
type mortalLedger struct {
	journal.Store[sale.Event]
	life *life
}

func (l mortalLedger) Journal() journal.Store[sale.Event] { return l }

func (l mortalLedger) Commit(ctx context.Context, commits []journal.Commit) ([]journal.Committed, error) {
	if err := l.life.step(); err != nil {
		return nil, err
	}
	return l.Store.Commit(ctx, commits)
}

func (l mortalLedger) Upgrade(ctx context.Context, shard journal.Shard, items []journal.Item, records []journal.Record, last bool) error {
	if err := l.life.step(); err != nil {
		return err
	}
	return l.Store.Upgrade(ctx, shard, items, records, last)
}

func (l mortalLedger) Fence(ctx context.Context, shard journal.Shard, epoch, maxSeq int64, home string, lease time.Duration) (journal.Cursor, error) {
	if err := l.life.step(); err != nil {
		return journal.Cursor{}, err
	}
	return l.Store.Fence(ctx, shard, epoch, maxSeq, home, lease)
}

func (l mortalLedger) Renew(ctx context.Context, shard journal.Shard, epoch int64, lease time.Duration) error {
	if err := l.life.step(); err != nil {
		return err
	}
	return l.Store.Renew(ctx, shard, epoch, lease)
}

func (l mortalLedger) Leave(context.Context, string, string) error { return errKilled }

// upgradeFor lets an upgrade make so many steps, and reports whether it needed more.
func (s stores) upgradeFor(t *testing.T, steps int) (killed bool) {
	living, die := context.WithCancel(ctx)
	defer die()
	l := &life{die: die}
	l.steps.Store(int64(steps))

	options := must(redis.ParseURL(s.redisURL))(t)
	dial := redis.NewDialer(options)
	options.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		return mortalConn{conn, l}, err
	}
	rdb := redis.NewClient(options)
	defer rdb.Close()
	db := must(ledgerdsn.Open(ctx, s.dsn, ledger.Config{MaxConnections: 4}))(t)
	defer db.Close()
	client := quietClient(t, rdb, time.Minute)
	defer client.Close(living)

	err := must(sale.New(client, sale.Config{Ledger: mortalLedger{db.Journal(), l}, Passive: true}))(t).Load(living)
	if killed = living.Err() != nil; !killed {
		must(0, err)(t)
	}
	l.steps.Store(-1)
	die()
	return killed
}

func TestAnUpgradeCanBeKilledAtEachStep(t *testing.T) {
	t.Parallel()
	// The next process waits some seconds for a dead one's lease, so many run at once.
	const atOnce, mostSteps = 32, 400
	for _, o := range oldSales(0) {
		t.Run(o.name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t, "--databases", fmt.Sprint(1+mostSteps))
			original := stores{server.URL(), sqltest.NewSQLite(t)}
			original.writeSales(t, []*oldSale{o}, true)
			rdb := original.redis(t)

			var steps atomic.Int64
			var finished atomic.Bool
			var group sync.WaitGroup
			for range atOnce {
				group.Go(func() {
					for n := int(steps.Add(1)); !finished.Load() && !t.Failed() && n <= mostSteps; n = int(steps.Add(1)) {
						t.Run(fmt.Sprint("after ", n), func(t *testing.T) {
							s := stores{fmt.Sprint("redis://", server.Addr, "/", n), sqltest.NewSQLite(t)}
							sqltest.Copy(t, original.dsn, s.dsn)
							for _, key := range must(rdb.Keys(ctx, "*").Result())(t) {
								must(rdb.Copy(ctx, key, key, n, false).Result())(t)
							}
							if !s.upgradeFor(t, n) {
								finished.Store(true)
							}
							sales := s.open(t)
							must(0, sales.Load(ctx))(t)
							o.wantWhole(t, sales)
						})
					}
				})
			}
			group.Wait()
			same(t, "whether an upgrade ran to its end", finished.Load(), true)
		})
	}
}
