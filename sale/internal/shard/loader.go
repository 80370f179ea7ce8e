package shard

import (
	"context"
	"strconv"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
)

// The steps of lua/entry/restore.lua that take pairs, and how many each takes to keep Redis busy for a millisecond or two.
const (
	stepFields = "fields"
	stepItems  = "items"
	stepAppend = "append"
	stepOrders = "orders"

	pairsPerStep  = 800
	ordersPerStep = 256
	bytesPerStep  = 256 << 10
)

// loader fills a key by the steps of lua/entry/restore.lua. Each runs while the next is being gathered.
type loader struct {
	shard *Shard
	key   string
	epoch int64
	at    journal.Position

	number  int // of the next step
	name    string
	pairs   int
	values  codec.Pack
	running chan error // of the step before, if any

	catalog codec.Catalog // whose totals are counted here
}

// beginLoad replaces whatever the key holds of the shard with an empty one at a position.
func (s *Shard) beginLoad(ctx context.Context, key string, epoch int64, at journal.Position) (*loader, error) {
	l := &loader{shard: s, key: key, epoch: epoch, at: at}
	if err := l.start(ctx, "begin", codec.Pack{}.Array(2).Int(at.Seq).Text(at.ID)); err != nil {
		return nil, err
	}
	return l, l.wait()
}

func (l *loader) wait() error {
	if l.running == nil {
		return nil
	}
	defer func() { l.running = nil }()
	return <-l.running
}

func (l *loader) start(ctx context.Context, name string, values codec.Pack) error {
	if err := l.wait(); err != nil {
		return err
	}
	running, number := make(chan error, 1), l.number
	l.running, l.number = running, number+1
	go func() {
		reply, err := l.shard.pool.scripts.restore.Write(ctx, []string{l.key},
			l.shard.identity, strconv.FormatInt(l.epoch, 10), strconv.Itoa(number), name, string(values), l.at.ID)
		if err == nil && reply.Text() != "ok" {
			err = replica.ErrOvertaken
		}
		running <- err
	}()
	return nil
}

func (l *loader) flush(ctx context.Context) error {
	if l.pairs == 0 {
		return nil
	}
	values := append(make(codec.Pack, 0, len(l.values)+8).Array(2*l.pairs), l.values...)
	if onLoaded := l.shard.onLoaded.Load(); onLoaded != nil && l.name == stepOrders {
		(*onLoaded)(l.pairs)
	}
	l.pairs, l.values = 0, l.values[:0]
	return l.start(ctx, l.name, values)
}

func (l *loader) add(ctx context.Context, step, name, value string) error {
	full := l.pairs >= pairsPerStep || len(l.values) >= bytesPerStep || step == stepOrders && l.pairs >= ordersPerStep
	if full || step != l.name {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	l.name, l.pairs, l.values = step, l.pairs+1, l.values.Text(name).Text(value)
	return nil
}

func (l *loader) addItem(ctx context.Context, row journal.Item) error {
	if l.catalog.Stock += row.Stock; row.Listed {
		l.catalog.Listed++
	}
	return l.add(ctx, stepItems, codec.PrefixItem+row.SKU, codec.ItemRecord(row))
}

func (l *loader) addRecord(ctx context.Context, field, value string) error {
	if field == codec.FieldCatalog {
		stored, err := codec.DecodeCatalog(value)
		l.catalog.Version, l.catalog.Applied = stored.Version, stored.Applied
		return problem.Damaged(err)
	}
	if value == "" {
		return nil
	}
	return l.add(ctx, stepFields, field, value)
}

// settle returns when Redis has all that was added.
func (l *loader) settle(ctx context.Context) error {
	err := l.add(ctx, stepFields, codec.FieldCatalog, l.catalog.Encode())
	if err == nil {
		err = l.flush(ctx)
	}
	if err != nil {
		return err
	}
	return l.wait()
}

// open ends a load that has settled.
func (l *loader) open(ctx context.Context, hasRetired bool) error {
	flag := int64(0)
	if hasRetired {
		flag = 1
	}
	if err := l.start(ctx, "finish", codec.Pack{}.Array(1).Int(flag)); err != nil {
		return err
	}
	return l.wait()
}
