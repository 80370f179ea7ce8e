package sale_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

// proxiedShop has sold one phone, so its script is loaded.
func proxiedShop(t *testing.T, stock int64) (*shop, *redistest.Proxy) {
	t.Helper()
	rdb, prefix := redistest.Shared(t)
	proxy := redistest.StartProxy(t, rdb.Options().Addr)
	s := liveShop(t, proxy.Client(), stockade.Config{Prefix: prefix, Timeout: 10 * time.Second})
	s.apply(phones(stock, 0, time.Hour))
	must(s.buy("first", "1", 1))(t)
	return s, proxy
}

func TestDroppedReplyMakesOneOrder(t *testing.T) {
	t.Parallel()
	s, proxy := proxiedShop(t, 10)
	fault := proxy.DropReply("unlucky")
	equal(t, must(s.buy("unlucky", "1", 2))(t).State, sale.Held)
	<-fault.Ran()
	s.wantCounts(7, 3, 0)
}

func TestAbandonedAttemptDoesNothingWhenItArrives(t *testing.T) {
	t.Parallel()
	s, proxy := proxiedShop(t, 1)
	fault := proxy.HoldRequest("unlucky")
	answer := make(chan error)
	go func() { answer <- errOf(s.buy("unlucky", "1", 1)) }()
	<-fault.Matched()
	is(t, <-answer, sale.ErrSoldOut)

	must(s.Cancel(ctx, s.name, "first", "1"))(t)
	fault.Release()
	<-fault.Ran()
	is(t, errOf(s.Lookup(ctx, s.name, "unlucky", "1")), sale.ErrUnknownOrder)
	s.wantCounts(1, 0, 0)
}

func TestCancelSettlesAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	s, proxy := proxiedShop(t, 5)
	fault := proxy.HoldRequest("unlucky")
	short, cancel := context.WithCancel(ctx)
	go func() {
		<-fault.Matched()
		cancel()
	}()
	_, err := s.Order(short, s.name, sale.Request{Buyer: "unlucky", ID: "1", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}})
	is(t, err, stockade.ErrOutcomeUnknown)
	is(t, err, context.Canceled)

	must(s.Cancel(ctx, s.name, "unlucky", "1"))(t)
	fault.Release()
	<-fault.Ran()
	is(t, errOf(s.buy("unlucky", "1", 1)), sale.ErrCancelled)
	s.wantCounts(4, 1, 0)
}

func TestScriptFlushGoesUnnoticed(t *testing.T) {
	t.Parallel()
	s := liveShop(t, redistest.Start(t).Client(), stockade.Config{Timeout: time.Minute})
	s.apply(phones(5000, 0, 0))
	codes := crowd(100, func(caller int) (err error) {
		for i := 0; i < 50 && err == nil; i++ {
			if err = errOf(s.buy(fmt.Sprint(caller), fmt.Sprint(i), 1)); caller == i && i%5 == 0 {
				err = errors.Join(err, s.rdb.ScriptFlush(ctx).Err())
			}
		}
		return err
	})
	equal(t, codes, map[string]int{"": 100})
	s.wantCounts(0, 0, 5000)
}

func TestTroubleWithRedisIsNeverARefusal(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := liveShop(t, server.Client(), stockade.Config{})
	s.apply(phones(5, 0, 0))

	is(t, s.rdb.ConfigSet(ctx, "maxmemory", "1").Err(), nil)
	is(t, errOf(s.buy("u", "1", 1)), stockade.ErrOutOfMemory)
	s.wantCounts(5, 0, 0)
	is(t, s.rdb.ConfigSet(ctx, "maxmemory", "0").Err(), nil)

	is(t, s.rdb.HSet(ctx, s.key(), codec.PrefixItem+"phone", "?").Err(), nil)
	if err := errOf(s.buy("u", "1", 1)); err == nil || !strings.Contains(err.Error(), "sale/lua/model/items.lua:") {
		t.Errorf("got %v, want an error that names the file and line", err)
	}

	is(t, s.rdb.Set(ctx, s.key(), "text", 0).Err(), nil)
	is(t, errOf(s.buy("u", "1", 1)), stockade.ErrWrongType)
	equal(t, s.rdb.Get(ctx, s.key()).Val(), "text")

	server.Kill()
	down := liveShop(t, server.Client(), stockade.Config{Timeout: 200 * time.Millisecond})
	is(t, errOf(down.buy("u", "1", 1)), stockade.ErrUnavailable)
}

func TestReplayWaitsForReplicasToo(t *testing.T) {
	t.Parallel()
	servers := redistest.StartReplicated(t, 1)
	s := liveShop(t, servers.Client(), stockade.Config{})
	s.apply(phones(5, 0, 0))
	hasty := func() *shop { return liveShop(t, servers.Client(), stockade.Config{Timeout: time.Second}) }

	servers.Replicas[0].Pause()
	must(liveShop(t, servers.Client(), stockade.Config{Replicas: stockade.NoReplicas}).buy("u", "1", 1))(t)
	is(t, errOf(hasty().buy("u", "1", 1)), stockade.ErrOutcomeUnknown)
	servers.Replicas[0].Resume()
	equal(t, must(s.buy("u", "1", 1))(t).Replayed, true)
	equal(t, servers.Replicas[0].Client().HExists(ctx, s.key(), "u").Val(), true)
}

func TestNewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.apply(phones(5, 0, 0))
	is(t, s.rdb.HSet(ctx, s.key(), "\tsale", "3,redis-only,1,0,,0").Err(), nil)
	if _, err := s.buy("u", "1", 1); err == nil || !strings.Contains(err.Error(), `stored in format "3"`) {
		t.Fatalf("got %v", err)
	}
}
