package sale

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"sync/atomic"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// view is what this process remembers of a sale: the part that never changes.
// Every script call checks it, so a sale that was replaced is noticed.
type view struct {
	journal.Sale
	durability Durability
	shards     []*shard
	// belongsHere means that this Redis was seen to have the sale, or that Apply or Rebuild was told to put it there.
	belongsHere atomic.Bool
}

// shard is one hash in Redis.
type shard struct {
	sales    *Sales
	view     *view
	index    int
	key      string
	identity string
	group    string
	copier   *copier // nil without a ledger
	gatherer gatherer
	// varied means that recent orders were mostly decided one by one, which costs Redis more.
	varied atomic.Bool
}

func (v *view) home() *shard { return v.shards[0] }

// shardOf must never change its answer: it says where stored orders are.
func (v *view) shardOf(buyer string) *shard {
	if len(v.shards) == 1 {
		return v.home()
	}
	return v.shards[int(crc32.ChecksumIEEE([]byte(buyer))>>1)%len(v.shards)]
}

func (v *view) eachShard(work func(*shard) error) error {
	return together(len(v.shards), func(i int) error { return work(v.shards[i]) })
}

func (sh *shard) inLedger() journal.Shard { return journal.Shard{Sale: sh.view.ID, Index: sh.index} }

func (s *Sales) newView(sale journal.Sale) *view {
	v := &view{Sale: sale, durability: Durability(sale.Durability)}
	ledgerID := ""
	if v.durability != RedisOnly {
		ledgerID = s.store.ID()
	}
	for i := range sale.Shards {
		sh := &shard{sales: s, view: v, index: i, key: s.shardKey(sale.Name, i, sale.Shards)}
		sh.identity = fmt.Sprintf("%s,%s,%d,%d,%s,%d", formatVersion, sale.Durability, sale.Shards, i, ledgerID, sale.ID)
		sh.group = sh.key + sh.identity
		if ledgerID != "" {
			sh.copier = newCopier(sh)
		}
		v.shards = append(v.shards, sh)
	}
	return v
}

// shardKey spaces a sale's shards evenly around the slots, and so over primaries
// that each own a range. An escaped name never holds "%s".
func (s *Sales) shardKey(name string, index, shards int) string {
	home := s.engine.Key("sale", name)
	if index == 0 {
		return home
	}
	const slots, tolerance = 16384, 64
	target := engine.Slot(home) + index*slots/shards
	for salt := 0; ; salt++ {
		key := fmt.Sprintf("%s%%s%d.%d}", strings.TrimSuffix(home, "}"), index, salt)
		if (engine.Slot(key)-target+2*slots)%slots < tolerance {
			return key
		}
	}
}

// viewLoad lets a crowd share one look-up.
type viewLoad struct {
	done chan struct{}
	view *view
	err  error
}

func (s *Sales) view(ctx context.Context, name string) (*view, error) {
	for joinedOld := false; ; joinedOld = true {
		if known, ok := s.views.Load(name); ok {
			return known.(*view), nil
		}
		if err := checkName("the sale's name", name); err != nil {
			return nil, err
		}
		entry, running := s.loading.LoadOrStore(name, &viewLoad{done: make(chan struct{})})
		load := entry.(*viewLoad)
		if !running {
			go func() {
				load.view, load.err = s.loadView(name)
				s.loading.Delete(name)
				close(load.done)
			}()
		}
		select {
		case <-load.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		// A look-up that began before this call may have missed the sale's creation.
		if !running || joinedOld || !errors.Is(load.err, ErrUnknownSale) {
			return load.view, load.err
		}
	}
}

// loadView asks Redis, and then the ledger: Redis may have lost the sale.
func (s *Sales) loadView(name string) (*view, error) {
	found, err := s.describe(s.life, s.shardKey(name, 0, 1))
	if err != nil {
		return nil, err
	}
	if found.identity != "" {
		sale, err := s.parseIdentity(name, found.identity)
		if err != nil {
			return nil, err
		}
		v := s.remember(sale)
		v.belongsHere.Store(true)
		return v, nil
	}
	if s.store == nil {
		return nil, unknownSale(name)
	}
	ctx, cancel := s.ledgerContext(s.life)
	defer cancel()
	sale, err := s.store.Find(ctx, name)
	if errors.Is(err, journal.ErrNoSale) {
		return nil, unknownSale(name)
	} else if err != nil {
		return nil, ledgerError(err)
	}
	return s.adopt(sale)
}

// ledgerContext bounds a short query.
func (s *Sales) ledgerContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, s.engine.Config().Timeout)
}

// adopt remembers a sale from the ledger. Under a second prefix its two copies would fence each other for ever.
func (s *Sales) adopt(sale journal.Sale) (*view, error) {
	if prefix := s.engine.Config().Prefix; sale.Prefix != prefix {
		return nil, fmt.Errorf("%w: the ledger has sale %q under the key prefix %q, and this process uses %q",
			ErrWrongLedger, sale.Name, sale.Prefix, prefix)
	}
	return s.remember(sale), nil
}

func (s *Sales) remember(sale journal.Sale) *view {
	known, _ := s.views.LoadOrStore(sale.Name, s.newView(sale))
	return known.(*view)
}

func (s *Sales) knownViews() (views []*view) {
	for _, known := range s.views.Range {
		views = append(views, known.(*view))
	}
	return views
}

// parseIdentity returns the sale that a shard says it belongs to, if this process may use it.
func (s *Sales) parseIdentity(name, identity string) (journal.Sale, error) {
	p := parts(identity)
	sale := journal.Sale{Name: name, Prefix: s.engine.Config().Prefix, Durability: p[1], Shards: int(number(p[2])), ID: number(p[5])}
	switch ledgerID := p[4]; {
	case p[0] != formatVersion || sale.Shards < 1 || sale.Shards > maxShards:
		return sale, engine.Unavailable(fmt.Errorf("sale %q is stored in format %.20q, and this release reads format %s", name, p[0], formatVersion))
	case Durability(sale.Durability) == RedisOnly:
	case s.store == nil:
		return sale, fmt.Errorf("%w: sale %q is %s, and this process has no ledger", ErrWrongLedger, name, sale.Durability)
	case ledgerID != s.store.ID():
		return sale, fmt.Errorf("%w: sale %q belongs to ledger %s, and this process has ledger %s", ErrWrongLedger, name, ledgerID, s.store.ID())
	}
	return sale, nil
}
