package health

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade/internal/core/recent"
	"github.com/stockade-go/stockade/sale"
)

const (
	readAtOnce = 64
	// A pass over the sales is shared for four times as long as it took, within these bounds.
	leastPassLife, mostPassLife = 400 * time.Millisecond, 10 * time.Second
	// A Monitor waits this long for a pass, and then answers with the one before. The first must fit in a scrape's 10 seconds.
	passPatience, firstPassPatience = 2 * time.Second, 7 * time.Second
	briefPatience                   = 50 * time.Millisecond
)

// Survey is the server and every sale.
type Survey struct {
	// At is when the sales were read. The Stores, and so the states that they cause, are always current.
	At     time.Time
	Status Status
	Stores Stores
	// Sales are sorted by name.
	Sales []Sale
	// Err is why the sales could not be listed. Sales then has those known before.
	Err error
}

// Find returns the sale with a name.
func (s Survey) Find(name string) (Sale, bool) {
	i, found := slices.BinarySearchFunc(s.Sales, name, func(s Sale, name string) int { return strings.Compare(s.Name, name) })
	if !found {
		return Sale{}, false
	}
	return s.Sales[i], true
}

// ReadAll reads every sale now. Trouble is in the result: the only error is the context's.
func ReadAll(ctx context.Context, sales *sale.Sales) (Survey, error) {
	found, err := sales.Stores(ctx)
	if err != nil {
		return Survey{}, err
	}
	stores := JudgeStores(found)
	return NewMonitor(sales, new(sync.Map)).pass(ctx, stores, Survey{}).judged(stores), ctx.Err()
}

func (m *Monitor) pass(ctx context.Context, stores Stores, last Survey) Survey {
	names, err := list(ctx, m.sales, stores)
	known := map[string]Sale{}
	for _, name := range names {
		known[name] = Sale{Name: name}
	}
	for name := range m.used.Range {
		known[name.(string)] = Sale{Name: name.(string)}
	}
	for _, s := range last.Sales {
		if _, listed := known[s.Name]; listed || err != nil {
			known[s.Name] = s
		}
	}
	survey := Survey{Err: err, Stores: stores}
	survey.Sales = slices.SortedFunc(maps.Values(known), func(a, b Sale) int { return strings.Compare(a.Name, b.Name) })
	var group errgroup.Group
	group.SetLimit(readAtOnce)
	for i := range survey.Sales {
		group.Go(func() error {
			s := &survey.Sales[i]
			s.isBrief = m.isBrief
			if s.refresh(ctx, m.sales, stores); s.isUnknown() {
				m.used.Delete(s.Name)
			}
			return nil
		})
	}
	_ = group.Wait()
	survey.Sales, survey.At = slices.DeleteFunc(survey.Sales, Sale.isUnknown), time.Now()
	return survey
}

// readTimeout is for the list, and for each sale. While one primary of a cluster is down, its sales must not hold up the rest.
func (s Stores) readTimeout() time.Duration {
	if s.Redis.Cause == RedisDown {
		return 500 * time.Millisecond
	}
	return 4 * time.Second
}

func list(ctx context.Context, sales *sale.Sales, stores Stores) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, stores.readTimeout())
	defer cancel()
	for _, store := range []Status{stores.everyPrimary, stores.ledger()} {
		if store.Cause == RedisDown || store.Cause == LedgerDown {
			cancel() // Only the names that the process knows can be had.
			names, _ := sales.List(ctx)
			return names, store.err()
		}
	}
	return sales.List(ctx)
}

func (s Survey) judged(stores Stores) Survey {
	s.Stores, s.Sales = stores, slices.Clone(s.Sales)
	for i := range s.Sales {
		s.Sales[i] = s.Sales[i].judged(stores)
	}
	s.Status = judgeServer(s)
	return s
}

// Monitor shares surveys among any number of consoles and scrapes, and keeps the last
// figures through an outage. It reads nothing until it is asked, and is safe for concurrent use.
type Monitor struct {
	sales   *sale.Sales
	used    *sync.Map
	passes  recent.Reading[Survey]
	isBrief bool
}

// NewMonitor returns a Monitor of sales. The keys of used name sales that the process keeps
// counts for. It removes those that prove deleted.
func NewMonitor(sales *sale.Sales, used *sync.Map) *Monitor {
	return &Monitor{sales: sales, used: used}
}

// Brief returns another Monitor, for people who watch. It keeps no items, reads
// only those that a phase needs, and does not wait long for new figures.
func (m *Monitor) Brief() *Monitor { return &Monitor{sales: m.sales, used: m.used, isBrief: true} }

var errNotReadYet = errors.New("they are still being read")

// Survey returns how everything stands. With so many sales that reading them takes seconds, their
// figures are that much older. What it points to is shared, and must not be changed.
func (m *Monitor) Survey() Survey {
	for began, forgot := time.Now(), false; ; {
		found, _ := m.sales.Stores(context.Background()) // which bounds its own time
		stores := JudgeStores(found)
		survey, isRecent := m.awaitPass(stores)
		if isRecent && !survey.Stores.sameCauses(stores) && !forgot {
			m.Forget()
			isRecent, forgot = false, true
		}
		if isRecent || time.Since(began) >= m.patience(survey, stores) {
			if survey.At.IsZero() {
				survey.Err = errNotReadYet
			}
			return survey.judged(stores)
		}
	}
}

// patience is how long a new pass is worth waiting for, given the last one.
func (m *Monitor) patience(last Survey, stores Stores) time.Duration {
	isWatched := time.Since(last.At) <= mostPassLife+passPatience
	switch {
	case last.At.IsZero():
		return firstPassPatience
	case stores.everyPrimary.Cause == RedisDown:
		return 0
	case m.isBrief && isWatched && last.Stores.sameCauses(stores):
		return briefPatience
	}
	return passPatience
}

// awaitPass waits only for a moment, as a slow pass may mean that a store has just failed.
func (m *Monitor) awaitPass(stores Stores) (_ Survey, isRecent bool) {
	ctx, cancel := context.WithTimeout(context.Background(), briefPatience)
	defer cancel()
	survey, err := m.passes.Get(ctx, func(last Survey) (Survey, time.Duration) {
		began := time.Now()
		next := m.pass(context.Background(), stores, last)
		return next, min(max(4*time.Since(began), leastPassLife), mostPassLife)
	})
	return survey, err == nil
}

func (s Stores) sameCauses(other Stores) bool {
	return s.Redis.Cause == other.Redis.Cause && s.ledger().Cause == other.ledger().Cause
}

// Forget makes the next Survey read the sales again, as after an operator's change.
func (m *Monitor) Forget() { m.passes.Forget() }
