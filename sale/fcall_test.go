package sale_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

func (s *shop) loadFunctions() {
	s.t.Helper()
	library, _ := lua.Library()
	err := (*engine.Engine)(s.client).EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
		return primary.FunctionLoadReplace(ctx, library.Source).Err()
	})
	if err != nil && strings.Contains(err.Error(), "unknown command") {
		equal(s.t, strings.Contains(s.rdb.Info(ctx, "server").Val(), "redis_version:6."), true)
		s.t.Skip("Functions need Redis 7")
	}
	is(s.t, err, nil)
}

func (s *shop) fcall(function string, args ...any) string {
	reply, err := s.rdb.FCall(ctx, "stockade_v1_sale_"+function, []string{s.key()}, args...).Slice()
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(fmt.Sprintln(reply...))
}

func TestFunctionsShareStateWithGo(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		s.loadFunctions()
		equal(t, s.fcall("order", "u", "1", "item", "phone", 1), "unavailable Redis has no such sale; check the key, or wait for its rebuild")
		is(t, s.rdb.HSet(ctx, s.key(), "\tsale", "3,redis-only").Err(), nil)
		equal(t, strings.HasPrefix(s.fcall("confirm", "u", "1"), "unavailable the sale is in a newer format"), true)
		is(t, s.rdb.Del(ctx, s.key()).Err(), nil)
		s.nowMS.Store(time.Now().UnixMilli())
		s.apply(sale.Spec{Items: []sale.ItemSpec{{SKU: "phone", Stock: 100, PerBuyer: 2}, {SKU: "Zz", Stock: 9}, {SKU: "壳", Stock: 9}}})
		if s.layout.durability == sale.Committed {
			equal(t, strings.HasPrefix(s.fcall("order", "u", "1", "item", "phone", 1), "invalid FCALL cannot wait for SQL"), true)
			return
		}

		cart := []any{"u", "1", "credit", "points", 5, "item", "壳", 1, "item", "phone", 1, "item", "Zz", 1, "item", "phone", "01"}
		equal(t, s.fcall("order", cart...), "ok sold 0 0 Zz 8 phone 98 壳 8")
		equal(t, s.fcall("order", cart...), "ok sold 1 0 Zz 8 phone 98 壳 8")
		equal(t, must(s.Order(ctx, s.name, sale.Request{
			Buyer: "u", ID: "1", Credits: []sale.Amount{{Balance: "points", Amount: 5}},
			Lines: []sale.Line{{SKU: "phone", Quantity: 2}, {SKU: "Zz", Quantity: 1}, {SKU: "壳", Quantity: 1}},
		}))(t).Replayed, true)
		for _, step := range [][]any{
			{"buyer_limit phone 0", "order", "u", "2", "item", "phone", 1},
			{"unknown_item tv", "order", "u", "2", "item", "tv", 1},
			{"ok sold 1 0", "confirm", "u", "1"},
			{"wrong_state sold", "cancel", "u", "1"},
			{"ok cancelled 0 0", "cancel", "u", "3"},
			{"cancelled", "order", "u", "3", "item", "Zz", 1},
			{"over_refund phone 2", "refund", "u", "1", "r", 1, "item", "phone", 3},
			{"invalid the refund names nothing; to refund all that remains, end it with all", "refund", "u", "1", "r", 1},
			{"invalid terms are triples of item, debit or credit, a name and a number", "refund", "u", "1", "r", 1, "all", "item", "phone", 1},
			{"ok refunded 0 0", "refund", "u", "1", "r", 1, "all"},
			{"invalid the id is empty", "confirm", "u"},
			{"invalid the buyer is not valid UTF-8", "cancel", "\xed\xa0\x80", "1"},
			{"invalid the buyer contains a control character", "cancel", "\trules", "1"},
			{"invalid the order has no lines, debits or credits", "order", "u", "2"},
			{"invalid restock must be 0 or 1", "refund", "u", "1", "r"},
		} {
			equal(t, s.fcall(step[1].(string), step[2:]...), step[0].(string))
		}
		for _, quantity := range []string{"0", "-1", "1.5", "1e2", "0x10", "nan", "", "99999999999999999999", "000000000000000000001"} {
			equal(t, s.fcall("order", "v", "1", "item", "phone", quantity), "invalid the quantity must be a whole number from 1 to 1000000000")
		}

		codes := crowd(300, func(i int) error {
			if i%2 == 0 {
				return errOf(s.buy(fmt.Sprint(i), "1", 1))
			}
			if strings.HasPrefix(s.fcall("order", i, "1", "item", "phone", 1), "ok sold 0") {
				return nil
			}
			return sale.ErrSoldOut
		})
		equal(t, codes, map[string]int{"": 100, "sold_out": 200})
		s.wantCounts(0, 0, 100)
	})
}

// runFunction is run for the commands that have a function.
func (s *shop) runFunction(c command) verdict {
	req := c.request()
	args := []any{req.Buyer, req.ID}
	if c.kind == "refund" {
		args = append(args, c.subID%2, c.restock)
	}
	if c.kind == "refund" && c.terms == (terms{}) {
		args = append(args, "all")
	}
	for _, line := range req.Lines {
		args = append(args, "item", line.SKU, line.Quantity)
	}
	for _, debit := range req.Debits {
		args = append(args, "debit", debit.Balance, debit.Amount)
	}
	for _, credit := range req.Credits {
		args = append(args, "credit", credit.Balance, credit.Amount)
	}
	reply := must(s.rdb.FCall(ctx, "stockade_v1_sale_"+c.kind, []string{s.key()}, args...).Slice())(s.t)
	if reply[0] == "ok" {
		return verdict{order: visibleOrder{state: sale.State(reply[1].(string))}, replayed: reply[2] == int64(1)}
	}
	v := verdict{code: reply[0].(string)}
	if namesItsFault(v.code) {
		v.addFault(v.code, reply[1].(string), reply[2].(int64))
	}
	return v
}

// Functions keep their modules between calls, so calls alternate between sales that differ.
func TestFunctionsFollowTheModelAcrossSales(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	random := rand.New(rand.NewPCG(1, 2))
	shops, models := make([]*shop, 8), make([]reference, 8)
	for i := range shops {
		s := newShop(t, rdb, prefix, []layout{redisOnly, {sale.WriteBehind, 1}}[i%2])
		s.name, shops[i] = fmt.Sprint("sale ", i), s
		s.nowMS.Store(time.Now().UnixMilli())
		// Functions see the real clock, so no hold and no calendar period may end.
		models[i] = newReference(random, false)
		models[i].spec.hold, models[i].spec.maxHold = 0, 0
		for limit := range models[i].spec.limits {
			models[i].spec.limits[limit].calendar = ""
		}
		models[i].now = s.nowMS.Load() - startMS
		must(s.Apply(ctx, s.specOf(models[i].spec)))(t)
	}
	shops[0].loadFunctions()
	kinds := append([]string{"restock", "set", "count"}, buyersKinds...)
	for step := range 1500 {
		i := random.IntN(len(shops))
		c := randomCommand(random, kinds, &models[i])
		if c.kind == "cancel" && models[i].orders[c.buyer][c.id].state == "" {
			continue
		}
		if c.kind == "order" && c.options.hold > 0 {
			c.options.hold = 30 * hourMS
		} else if random.IntN(2) == 0 {
			c.options, c.payment = options{}, ""
		}
		want, run := models[i].run(c), shops[i].run
		if slices.Contains([]string{"order", "confirm", "cancel", "refund"}, c.kind) && c.options == (options{}) && c.payment == "" {
			want.order, run = visibleOrder{state: want.order.state}, shops[i].runFunction
		}
		if got := run(c); !want.allows(got) {
			t.Fatalf("step %d in sale %d: %s\ngot  %+v\nwant %+v", step, i, shops[i].describe(c), got, want)
		}
	}
	for i, s := range shops {
		s.wantModel(&models[i])
	}
}

func TestFunctionsSweepInEveryCallAndForgetAFailedOne(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.loadFunctions()
	for _, s.name = range []string{"first", "second"} {
		s.nowMS.Store(time.Now().Add(-time.Hour).UnixMilli())
		s.apply(phones(1, 0, time.Minute))
		must(s.buy("overdue", "1", 1))(t)
		equal(t, strings.HasPrefix(s.fcall("order", "u", "1", "item", "phone", 1), "ok held 0"), true)
	}

	// The order fails on the damaged record, after it has expired a hold in memory.
	s.name = "damaged"
	s.apply(phones(2, 0, time.Minute))
	must(s.buy("overdue", "1", 1))(t)
	must(s.buy("broken", "1", 1))(t)
	is(t, s.rdb.HSet(ctx, s.key(), "broken", "half").Err(), nil)
	equal(t, strings.Contains(s.fcall("order", "u", "1", "item", "phone", 1), "data string too short"), true)
	s.name = "next"
	s.apply(phones(5, 0, 0))
	equal(t, s.fcall("order", "u", "1", "item", "phone", 1), "ok sold 0 0 phone 4")
	s.wantCounts(4, 0, 1)
}

func TestFunctionsSortTermsAsGoDoes(t *testing.T) {
	t.Parallel()
	s := sharedShop(t, redisOnly)
	s.loadFunctions()
	var spec sale.Spec
	req, args := sale.Request{Buyer: "u", ID: "1"}, []any{"u", "1", "credit", "a", 1, "debit", "z", 1}
	req.Credits, req.Debits = []sale.Amount{{Balance: "a", Amount: 1}}, []sale.Amount{{Balance: "z", Amount: 1}}
	for _, sku := range []string{"é", "ab", "a", "B", "abc", "a-c", "壳", "10", "9"} {
		spec.Items = append(spec.Items, sale.ItemSpec{SKU: sku, Stock: 1})
		req.Lines, args = append(req.Lines, sale.Line{SKU: sku, Quantity: 1}), append(args, "item", sku, 1)
	}
	s.apply(spec)
	must(s.Grant(ctx, s.name, sale.Grant{Buyer: "u", ID: "g", Balance: "z", Amount: 1}))(t)
	s.fcall("order", args...)
	equal(t, must(s.Order(ctx, s.name, req))(t).Replayed, true)
}
