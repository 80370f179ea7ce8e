package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// Apply creates a sale, or brings it into line with spec. Applying the same spec
// again changes nothing: orders and restocks stay, and so does a pause.
//
// It returns ErrCannotApply, and changes nothing, for stock below what is held
// and sold, for leaving out an item that has either, and for another Durability or Shards.
func (s *Sales) Apply(ctx context.Context, spec Spec) (Sale, error) {
	if err := spec.Validate(); err != nil {
		return Sale{}, err
	}
	spec = spec.withDefaults()
	if spec.Durability != RedisOnly && s.store == nil {
		return Sale{}, engine.Invalidf("a %s sale needs a ledger: give one for %s or %s, or choose %s, which loses orders if Redis does",
			spec.Durability, Committed, WriteBehind, RedisOnly)
	}
	for attempt := 0; ; attempt++ {
		var applied Sale
		err := s.with(ctx, spec.Name, func(v *view) (err error) {
			if v.durability != spec.Durability || v.Shards != spec.Shards {
				return v.conflict(ctx)
			}
			v.belongsHere.Store(true)
			if err := v.apply(ctx, spec); err != nil {
				return err
			}
			applied, err = v.get(ctx)
			return partlyDone(err)
		})
		if attempt > 0 && spec.Durability == RedisOnly && errors.Is(err, engine.ErrUnavailable) {
			return applied, engine.Unknown(err) // creating it applied it
		}
		if !errors.Is(err, ErrUnknownSale) || attempt == 2 {
			return applied, err
		}
		if err := s.create(ctx, spec); err != nil {
			return Sale{}, err
		}
	}
}

// conflict refuses another layout, having made sure that the sale still exists.
func (v *view) conflict(ctx context.Context) error {
	if _, err := v.home().read(ctx, onceCommitted); errors.Is(err, errStale) {
		return err
	}
	return fmt.Errorf("%w: sale %q has durability %s and shards %d, which cannot change", ErrCannotApply, v.Name, v.durability, v.Shards)
}

// create makes the sale's view. Its first apply makes a sale without a ledger,
// and its first use "rebuilds" the empty shards of any other.
func (s *Sales) create(ctx context.Context, spec Spec) error {
	sale := journal.Sale{Name: spec.Name, Prefix: s.engine.Config().Prefix, Durability: string(spec.Durability), Shards: spec.Shards}
	if spec.Durability == RedisOnly {
		home := s.newView(sale).home()
		if err := s.register(ctx, "SADD", spec.Name); err != nil {
			return err
		}
		if _, err := home.manage(ctx, asDurable, applyArgs("create", spec)...); !errors.Is(err, errStale) {
			return err
		}
		return nil
	}
	sale.ID = 1 + rand.Int64N(1<<53-1)
	ctx, cancel := s.ledgerContext(ctx)
	defer cancel()
	if _, err := s.store.Create(ctx, sale); err != nil {
		return ledgerError(err)
	}
	return nil
}

func applyArgs(operation string, spec Spec) []string {
	args := append(make([]string, 0, 2+3*len(spec.Items)), operation, formatSettings(spec))
	for _, item := range spec.Items {
		args = appendItem(args, item)
	}
	return args
}

func (v *view) apply(ctx context.Context, spec Spec) error {
	_, err := v.takeFromStock(ctx, onceCommitted, applyArgs("apply", spec))
	if short, ok := errors.AsType[*RefusalError](err); ok {
		if !slices.ContainsFunc(spec.Items, func(item ItemSpec) bool { return item.SKU == short.Name }) {
			return fmt.Errorf("%w: item %q has held or sold units, so it cannot be left out", ErrCannotApply, short.Name)
		}
		return fmt.Errorf("%w: the stock of %q would be less than is held and sold; it can go down by %d at most", ErrCannotApply, short.Name, short.Remaining)
	}
	if err != nil {
		return err
	}
	if v.durability == RedisOnly {
		return partlyDone(v.home().sales.register(ctx, "SADD", v.Name)) // in case the set was evicted
	}
	return partlyDone(v.spreadRules(ctx))
}

// takeFromStock runs an operation that may lower the stock, and so needs the
// units to be available on shard 0. If the sale lacks them, the error is ErrSoldOut.
func (v *view) takeFromStock(ctx context.Context, trust trust, args []string) (answer, error) {
	for patience := (patience{}); ; {
		ans, err := v.home().manage(ctx, trust, args...)
		short, isShort := strings.CutPrefix(ans.text(), "short\t")
		switch {
		case err != nil:
			return ans, err
		case !isShort && ans.refused():
			return ans, ans.refusal()
		case !isShort:
			return ans, nil
		}
		var needed []Line
		for pair := range slices.Chunk(strings.Split(short, "\t"), 2) {
			needed = append(needed, Line{SKU: pair[0], Quantity: number(pair[1])})
		}
		if err := cmp.Or(patience.wait(ctx, v.home(), stockKeepsMoving), v.home().gather(ctx, needed)); err != nil {
			return ans, err
		}
	}
}

// spreadRules copies shard 0's committed rules and items to the shards that lack them.
func (v *view) spreadRules(ctx context.Context) error {
	if len(v.shards) == 1 {
		return nil
	}
	home, err := v.home().read(ctx, onceCommitted, fieldRules)
	if err != nil {
		return err
	}
	wanted := parseRules(home.text())
	return together(len(v.shards)-1, func(i int) error {
		sh := v.shards[i+1]
		found, err := sh.sales.describe(ctx, sh.key)
		if err != nil {
			return err
		}
		args := []string{"follow", home.text()}
		if found.identity != sh.identity || found.rules.itemsVersion < wanted.itemsVersion {
			// Items newer than the rules do no harm: the next version of the rules follows.
			if args, err = v.appendListed(ctx, args); err != nil {
				return err
			}
		}
		if ans, err := sh.manage(ctx, onceCommitted, args...); err != nil || !ans.refused() {
			return err
		}
		return v.spreadRules(ctx) // a rebuild took the shard back before the items
	})
}

// appendListed adds the arguments that declare shard 0's items, without stock.
func (v *view) appendListed(ctx context.Context, args []string) ([]string, error) {
	listed, err := v.home().read(ctx, onceCommitted, fieldSKUs)
	if err != nil {
		return nil, err
	}
	for skus := range slices.Chunk(strings.Split(listed.text(), "\t"), surveyChunk) {
		ans, err := v.home().read(ctx, onceCommitted, prefixed(prefixItem, skus)...)
		if err != nil {
			return nil, err
		}
		for i, sku := range skus {
			item, _ := parseItem(sku, text(ans.values[i]))
			args = appendItem(args, ItemSpec{SKU: sku, PerBuyer: item.PerBuyer, StartsAt: item.StartsAt, EndsAt: item.EndsAt})
		}
	}
	return args, nil
}

// Pause refuses new orders with ErrPaused until Resume. Confirms, cancels and refunds go on.
func (s *Sales) Pause(ctx context.Context, sale string) error { return s.setPaused(ctx, sale, true) }

// Resume undoes Pause.
func (s *Sales) Resume(ctx context.Context, sale string) error { return s.setPaused(ctx, sale, false) }

func (s *Sales) setPaused(ctx context.Context, sale string, paused bool) error {
	return s.with(ctx, sale, func(v *view) error {
		if _, err := v.home().manage(ctx, asDurable, "pause", flag(paused)); err != nil {
			return err
		}
		return partlyDone(v.spreadRules(ctx))
	})
}

// Restock adds to an item's stock. Taking off more than is available is ErrSoldOut.
func (s *Sales) Restock(ctx context.Context, sale string, restock Restock) (result Restocked, err error) {
	err = cmp.Or(checkName("the id", restock.ID), checkName("sku", restock.SKU), checkDelta("the quantity", restock.Quantity, maxStock))
	if err != nil {
		return result, err
	}
	err = s.with(ctx, sale, func(v *view) error {
		ans, err := v.takeFromStock(ctx, asDurable, []string{"restock", restock.ID, restock.SKU, decimal(restock.Quantity)})
		if err == nil {
			result.Stock, result.Replayed, err = changedNumber(ans)
		}
		return err
	})
	return result, err
}
