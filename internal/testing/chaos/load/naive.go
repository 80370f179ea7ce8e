package load

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/sale"
)

// Tutorial is the sale that the bare script runs.
var Tutorial = sale.Spec{Name: "tutorial", Items: []sale.ItemSpec{{SKU: plentiful, Stock: endless}}, PerBuyer: 1}

const (
	stockKey    = "stockade:sale:{tutorial}:stock"
	buyersKey   = "stockade:sale:{tutorial}:buyers"
	naiveBuyers = 15 // each has a connection to itself
	pollPause   = 2 * time.Millisecond
)

var (
	//go:embed tutorial.lua
	tutorialSource string
	tutorialScript = redis.NewScript(tutorialSource)
	unlockScript   = redis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`)
)

func (w *worker) startNaive(ctx context.Context) {
	rdb := w.Redis.Open()
	for i := range naiveBuyers {
		go w.caller("b", i).shopNaively(ctx, rdb)
	}
	for i := range lockNames {
		c := w.caller("h", i)
		go c.hold(ctx, lockName(i), func(ctx context.Context, name string) (held, error) {
			return setNX(ctx, rdb, "stockade:lock:"+name, c.newID())
		})
	}
}

// doubtful turns any error of go-redis into an unknown outcome.
func doubtful(err error) error {
	if err != nil {
		return errors.Join(stockade.ErrOutcomeUnknown, err)
	}
	return nil
}

func (c *caller) shopNaively(ctx context.Context, rdb redis.UniversalClient) {
	for ; ; time.Sleep(pollPause) {
		buyer, asked := c.newID(), time.Now()
		reply, err := tutorialScript.Run(ctx, rdb, []string{stockKey, buyersKey}, buyer).Int()
		switch {
		case !c.answered(Tutorial.Name, doubtful(err)):
		case reply == 1:
			c.told(Tutorial.Name, tutorialOrder(buyer), asked)
		default:
			c.toldNotPlaced(history.OrderKey{Sale: Tutorial.Name, Buyer: buyer}, asked)
			rdb.SetNX(ctx, stockKey, Tutorial.Items[0].Stock, 0) // The stock is loaded whenever Redis lacks it.
		}
	}
}

func tutorialOrder(buyer string) sale.Order {
	return sale.Order{Buyer: buyer, State: sale.Sold, Revision: 1, Lines: []sale.Line{{SKU: plentiful, Quantity: 1}}}
}

// TutorialRecord returns the orders that the bare script still has.
func TutorialRecord(ctx context.Context, rdb redis.UniversalClient) ([]sale.Event, error) {
	buyers, err := rdb.SMembers(ctx, buyersKey).Result()
	events := make([]sale.Event, len(buyers))
	for i, buyer := range buyers {
		events[i] = sale.Event{Kind: sale.EventSold, Order: new(tutorialOrder(buyer))}
	}
	return events, err
}

// plainLock is SET NX with a lease and an owner's token. It has no fence.
type plainLock struct {
	rdb        redis.UniversalClient
	key, token string
	until      time.Time
}

func setNX(ctx context.Context, rdb redis.UniversalClient, key, token string) (held, error) {
	for ; ; time.Sleep(pollPause) {
		lock := plainLock{rdb: rdb, key: key, token: token, until: time.Now().Add(Lease)}
		if got, err := rdb.SetNX(ctx, key, token, Lease).Result(); got || err != nil {
			return lock, doubtful(err)
		}
	}
}

func (plainLock) Fence() int64 { return 0 }

func (l plainLock) Err() error {
	if time.Now().After(l.until) {
		return errors.New("the lease has run out")
	}
	return nil
}

func (l plainLock) Release(ctx context.Context) error {
	return doubtful(unlockScript.Run(ctx, l.rdb, []string{l.key}, l.token).Err())
}
