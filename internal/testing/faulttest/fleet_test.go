package faulttest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

// roles is the end of a shard's field \tlog: see sale/lua/model/log.lua.
type roles struct{ writer, writtenMS, leader, leadsUntilMS int64 }

func rolesIn(t *testing.T, rdb *redis.Client) roles {
	t.Helper()
	record, err := rdb.HGet(t.Context(), homeKey, "\tlog").Bytes()
	must(t, err)
	fromEnd := func(place int) int64 {
		const size = 6
		var number [8]byte
		copy(number[:size], record[len(record)-place*size:])
		return int64(binary.LittleEndian.Uint64(number[:]))
	}
	return roles{writer: fromEnd(6), writtenMS: fromEnd(5), leader: fromEnd(3), leadsUntilMS: fromEnd(2)}
}

func TestFleetGoesOnWhenItsCommitterDies(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		server := redistest.Start(t)
		rdb := server.Client()
		r := newRig(t, server.URL(), dsn, sale.Spec{})
		survivors := r.underLoad()
		for _, at := range []Point{beforeCommit, afterCommit} {
			victim := r.seller()
			awaitOrders(r.crowd(victim))
			victim.arm(at)
			victim.awaitTrapped()
			victim.Kill()
			// The others wait for a leader only while its lead lasts.
			lead := rolesIn(t, rdb)
			if left := time.Until(time.UnixMilli(lead.leadsUntilMS)); left > 500*time.Millisecond {
				t.Errorf("the lead lasts another %v", left)
			}
			awaitOrders(survivors...)
		}
		r.wantOnlyAccepted(survivors)
		r.finish()
	})
}

func TestFleetGoesOnWhenItsCommitterCloses(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL(), sqltest.NewPostgres(t), sale.Spec{})
	survivors := r.underLoad()
	for range 3 {
		leaver := r.to.start(t, nil)
		var calls sync.WaitGroup
		must(t, leaver.traps.Arm(beforeCommit, nil))
		eventually(t, func() error { // It commits only when it leads.
			calls.Go(func() { r.ask(leaver.order, r.newBuyer(), 1) })
			select {
			case <-leaver.traps.sprung:
				return nil
			case <-time.After(thinkTime):
				return errors.New("it has not led")
			}
		})
		must(t, leaver.traps.Release("", nil))
		calls.Wait()
		must(t, leaver.close(r.ctx))
		awaitOrders(survivors...)
	}
	r.wantOnlyAccepted(survivors)
	r.finish()
}

func TestCommitterThatClosesHandsItsWorkOver(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := server.Client()
	r := newRig(t, server.URL(), sqltest.NewPostgres(t), sale.Spec{Durability: sale.WriteBehind})
	r.replaceOperator()
	// The follower has no background work, so only the leader's notice can tell it to commit.
	// It writes during each of the leader's commits, so the leader never runs out of entries.
	follower := r.to.passive().start(t, nil)
	var busy atomic.Bool
	leader := r.to.passive().start(t, &Traps{commit: func(context.Context) {
		if busy.Load() {
			r.sellThrough(follower.order, 1)
		}
	}})
	r.sellThrough(leader.order, 1)
	process := rolesIn(t, rdb).writer
	busy.Store(true)
	eventually(t, func() error {
		r.sellThrough(leader.order, 1)
		const channel = "stockade:sales:committed"
		if rolesIn(t, rdb).leader != process || rdb.PubSubNumSub(r.ctx, channel).Val()[channel] == 0 {
			return errors.New("the two have not taken their roles")
		}
		return nil
	})
	must(t, leader.close(r.ctx))
	if rolesIn(t, rdb).leader == process {
		t.Error("a closed process has kept the lead")
	}
	r.awaitCount("SELECT COUNT(*) FROM stockade_orders", int64(r.countTold(accepted)))
	r.finish()
}

func TestFleetWorksWithoutChannels(t *testing.T) {
	t.Parallel()
	for _, denied := range []string{"resetchannels", "-subscribe", "-publish"} {
		t.Run(denied, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			rdb := server.Client()
			must(t, rdb.Do(t.Context(), "ACL", "SETUSER", "shop", "on", ">test-password", "~*", "+@all", "allchannels", denied).Err())
			r := newRig(t, fmt.Sprintf("redis://shop:test-password@%s", server.Addr), sqltest.NewPostgres(t), sale.Spec{})
			crowds := r.underLoad()
			// Only a leader publishes, and only a follower subscribes.
			eventually(t, func() error {
				if refusals, err := rdb.Do(r.ctx, "ACL", "LOG").Slice(); len(refusals) == 0 {
					return errors.Join(err, errors.New("Redis has refused nothing"))
				}
				return nil
			})
			for range 5 {
				awaitOrders(crowds...)
			}
			r.wantOnlyAccepted(crowds)
			r.finish()
		})
	}
}
