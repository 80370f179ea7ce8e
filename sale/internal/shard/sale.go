package shard

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/format1"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// Sale is what this process remembers of a sale: the part that never changes.
// Every script call checks it, so a sale that was replaced is noticed.
type Sale struct {
	journal.Sale
	Pool   *Pool
	Shards []*Shard
	// participates means that this process may change the stores for the sale: commit, expire, halt and rebuild.
	participates atomic.Bool
}

// Shard is one hash in Redis.
type Shard struct {
	Sale  *Sale
	Index int
	Key   string
	// Replica is nil without a ledger.
	Replica *replica.Replica
	// Gatherer is where package shards keeps its rounds of transfers to this shard.
	Gatherer atomic.Value

	pool     *Pool
	identity string
	group    string // keeps the batches of different shards apart

	// inFlight is this process's last small entry, while several processes write to the shard.
	inFlight    atomic.Pointer[replica.Reply]
	wroteBehind atomic.Bool
	hintedUS    atomic.Int64 // when the visit that this process last asked for is due
	onLoaded    atomic.Pointer[func(orders int)]
}

// HasLedger reports whether the sale is kept in SQL.
func (s *Sale) HasLedger() bool { return s.Durability != codec.RedisOnly }

// Participates reports whether this process may change the stores for the sale.
func (s *Sale) Participates() bool { return s.participates.Load() }

// Participate lets even a passive process change the stores for the sale, since it has been asked to write.
func (s *Sale) Participate() {
	if !s.participates.Load() {
		s.participates.Store(true)
		if s.HasLedger() {
			s.Pool.startHeartbeat()
		}
	}
}

// First is shard 0, which has the rules and all declared stock.
func (s *Sale) First() *Shard { return s.Shards[0] }

// ShardOf must never change its answer: it says where stored orders are.
func (s *Sale) ShardOf(buyer string) *Shard {
	if len(s.Shards) == 1 {
		return s.First()
	}
	return s.Shards[int(crc32.ChecksumIEEE([]byte(buyer))>>1)%len(s.Shards)]
}

// EachShard runs work for all shards at once.
func (s *Sale) EachShard(work func(*Shard) error) error {
	return Together(len(s.Shards), func(i int) error { return work(s.Shards[i]) })
}

// InLedger names the shard in SQL.
func (s *Shard) InLedger() journal.Shard { return journal.Shard{Sale: s.Sale.ID, Index: s.Index} }

// SKUKey is the sorted set of a redis-only sale's SKUs.
func (s *Shard) SKUKey() string { return s.Key + ":skus" }

// NewSale returns a sale that is not remembered.
func (p *Pool) NewSale(fixed journal.Sale) *Sale {
	ledgerID := ""
	if fixed.Durability != codec.RedisOnly {
		ledgerID = p.Store.ID()
	}
	sale := p.newShards(fixed, ledgerID)
	sale.participates.Store(!p.passive)
	for _, s := range sale.Shards {
		if ledgerID != "" {
			s.Replica = newReplica(s)
		}
	}
	return sale
}

func (p *Pool) newShards(fixed journal.Sale, ledgerID string) *Sale {
	sale := &Sale{Sale: fixed, Pool: p}
	for i := range fixed.Shards {
		identity := codec.Identity{
			Format: strconv.Itoa(codec.Version), Durability: fixed.Durability, Shards: fixed.Shards, Index: i, Ledger: ledgerID, Sale: fixed.ID,
		}
		s := &Shard{Sale: sale, Index: i, Key: p.shardKey(fixed.Name, i, fixed.Shards), pool: p, identity: identity.String()}
		s.group = s.Key + s.identity
		sale.Shards = append(sale.Shards, s)
	}
	return sale
}

// shardKey spaces a sale's shards evenly around the slots, and so over primaries
// that each own a range. An escaped name never holds "%s".
func (p *Pool) shardKey(name string, index, shards int) string {
	home := p.Engine.Key("sale", name)
	if index == 0 {
		return home
	}
	const slots, tolerance = 16384, 64
	target := engine.Slot(home) + index*slots/shards
	stem := fmt.Sprintf("%s%%s%d.", strings.TrimSuffix(home, "}"), index)
	for salt := 0; ; salt++ {
		if key := stem + strconv.Itoa(salt) + "}"; (engine.Slot(key)-target+2*slots)%slots < tolerance {
			return key
		}
	}
}

// saleLoad lets a crowd share one look-up.
type saleLoad struct {
	done chan struct{}
	sale *Sale
	err  error
}

// Remembered returns the sale with a name if this process knows it, or nil.
func (p *Pool) Remembered(name string) *Sale {
	known, _ := p.sales.Load(name)
	sale, _ := known.(*Sale)
	return sale
}

// Sale returns the sale with a name.
func (p *Pool) Sale(ctx context.Context, name string) (*Sale, error) {
	for joinedOld := false; ; joinedOld = true {
		if known := p.Remembered(name); known != nil {
			return known, nil
		}
		if err := engine.CheckName("the sale's name", name, journal.MaxName); err != nil {
			return nil, err
		}
		entry, running := p.loading.LoadOrStore(name, &saleLoad{done: make(chan struct{})})
		load := entry.(*saleLoad)
		if !running {
			go func() {
				load.sale, load.err = p.lookUp(name)
				p.loading.Delete(name)
				close(load.done)
			}()
		}
		select {
		case <-load.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		// A look-up that began before this call may have missed the sale's creation.
		if !running || joinedOld || !errors.Is(load.err, problem.ErrUnknownSale) {
			return load.sale, load.err
		}
	}
}

// lookUp asks Redis, and then the ledger: Redis may have lost the sale.
func (p *Pool) lookUp(name string) (*Sale, error) {
	identity, exists, err := p.identityAt(p.Life, name)
	switch {
	case err != nil:
		return nil, err
	case exists:
		if err := p.checkLedger(name, identity); err != nil {
			return nil, err
		}
		return p.Adopt(p.fixedPart(name, identity))
	case p.Store == nil:
		return nil, problem.UnknownSale(name)
	}
	ctx, cancel := p.QueryContext(p.Life)
	defer cancel()
	fixed, err := p.Store.Find(ctx, name)
	if errors.Is(err, journal.ErrNoSale) {
		return nil, problem.UnknownSale(name)
	} else if err != nil {
		return nil, problem.Ledger(err)
	}
	return p.Adopt(fixed)
}

// Stored returns whatever sale Redis holds under a name, even one of another ledger. It can only be scanned or removed.
func (p *Pool) Stored(ctx context.Context, name string) (*Sale, error) {
	identity, exists, err := p.identityAt(ctx, name)
	if err == nil && !exists {
		err = problem.UnknownSale(name)
	}
	if err != nil {
		return nil, err
	}
	return p.newShards(p.fixedPart(name, identity), identity.Ledger), nil
}

func (p *Pool) fixedPart(name string, identity codec.Identity) journal.Sale {
	return journal.Sale{ID: identity.Sale, Name: name, Prefix: p.Engine.Config().Prefix, Durability: identity.Durability, Shards: identity.Shards}
}

func (p *Pool) identityAt(ctx context.Context, name string) (identity codec.Identity, exists bool, err error) {
	reply, err := p.scripts.command.Read(ctx, p.shardKey(name, 0, 1), "HGET", "\tsale")
	if err != nil || reply.Text() == "" {
		return identity, false, err
	}
	identity, err = parseIdentity(name, reply.Text())
	return identity, true, err
}

func parseIdentity(name, stored string) (codec.Identity, error) {
	if identity, isOld := format1.Identity(stored); isOld {
		return identity, nil
	}
	identity, ok := codec.ParseIdentity(stored)
	if !ok || identity.Format != strconv.Itoa(codec.Version) {
		return identity, engine.Unavailable(fmt.Errorf("sale %q is stored in format %.20q, and this release reads formats up to %d",
			name, identity.Format, codec.Version))
	}
	return identity, nil
}

// checkLedger refuses a sale that belongs to a ledger which this process does not have.
func (p *Pool) checkLedger(name string, identity codec.Identity) error {
	switch {
	case identity.Durability == codec.RedisOnly:
	case p.Store == nil:
		return fmt.Errorf("%w: sale %q is %s, and this process has no ledger", problem.ErrWrongLedger, name, identity.Durability)
	case identity.Ledger != p.Store.ID():
		return fmt.Errorf("%w: sale %q belongs to ledger %s, and this process has ledger %s", problem.ErrWrongLedger, name, identity.Ledger, p.Store.ID())
	}
	return nil
}

// Adopt remembers a sale, unless one of that name is remembered, and returns the one that is.
// Under a second prefix its two copies would fence each other for ever.
func (p *Pool) Adopt(fixed journal.Sale) (*Sale, error) {
	if prefix := p.Engine.Config().Prefix; fixed.Prefix != prefix {
		return nil, fmt.Errorf("%w: the ledger has sale %q under the key prefix %q, and this process uses %q",
			problem.ErrWrongLedger, fixed.Name, fixed.Prefix, prefix)
	}
	if known := p.Remembered(fixed.Name); known != nil {
		return known, nil
	}
	known, _ := p.sales.LoadOrStore(fixed.Name, p.NewSale(fixed))
	return known.(*Sale), nil
}

// Forget drops a sale that has been deleted.
func (p *Pool) Forget(sale *Sale) { p.sales.CompareAndDelete(sale.Name, sale) }

// Known returns the sales that are remembered.
func (p *Pool) Known() (sales []*Sale) {
	for _, known := range p.sales.Range {
		sales = append(sales, known.(*Sale))
	}
	return sales
}

// With runs work on a sale, and again if that proves to have been replaced by another of its name.
func (p *Pool) With(ctx context.Context, name string, work func(*Sale) error) error {
	for range 4 {
		sale, err := p.Sale(ctx, name)
		if err != nil {
			return err
		}
		if err = work(sale); err != problem.ErrGone { //nolint:errorlint // It is never wrapped, and errors.Is is slow for refusals.
			return err
		}
		p.Forget(sale)
	}
	return problem.UnknownSale(name)
}
