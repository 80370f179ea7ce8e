package sale_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/stockade-go/stockade/sale"
)

var histories = flag.Uint64("histories", 12, "how many seeded histories each model test runs")

func randomSpec(random *rand.Rand) smallSpec {
	return smallSpec{
		stock:     units{random.Int64N(7), 1 + random.Int64N(9)},
		itemLimit: units{random.Int64N(4), random.Int64N(2) * 3},
		saleLimit: random.Int64N(2) * (3 + random.Int64N(3)),
		hold:      []int64{0, 100, 1000, 1000}[random.IntN(4)],
	}
}

func randomCommand(random *rand.Rand, kinds []string) command {
	c := command{kind: kinds[random.IntN(len(kinds))], buyer: random.IntN(buyers), id: random.IntN(ids), subID: random.IntN(3)}
	switch c.kind {
	case "order":
		// Few distinct terms, so that replays happen.
		c.terms = []terms{
			{lines: units{1, 0}}, {lines: units{1, 0}}, {lines: units{1, 2}, debit: 5}, {lines: units{0, 2}, debit: 2, credit: 4},
		}[(c.buyer+c.id+random.IntN(5)/4)%4]
	case "refund":
		c.terms = []terms{{}, {lines: units{1, 0}}, {lines: units{0, 1}, debit: 1}, {debit: 2}, {credit: 3}}[random.IntN(5)]
		c.restock = random.IntN(2) == 0
	case "grant":
		c.amount = []int64{6, 6, 9, -3}[random.IntN(4)]
	case "restock":
		c.item, c.amount = random.Int64N(skus), []int64{2, 2, -1, -4}[random.IntN(4)]
	case "apply":
		c.spec = randomSpec(random)
	case "wait":
		c.amount = []int64{50, 100, 999, 1000}[random.IntN(4)]
	}
	return c
}

var orderKinds = []string{"order", "order", "order", "order", "confirm", "confirm", "cancel", "refund", "refund", "grant", "grant", "lookup", "restock"}

// Committed sales also lose their data in Redis along the way.
func TestSaleFollowsTheModel(t *testing.T) {
	kinds := append([]string{"wait", "wait", "apply", "pause", "resume", "resume", "wipe", "check"}, orderKinds...)
	kinds = append(kinds, "order", "order", "confirm")
	everywhere(t, func(t *testing.T, s *shop) {
		count := *histories
		if s.layout != redisOnly {
			count /= 4
		}
		for seed := range count {
			random := rand.New(rand.NewPCG(seed, uint64(len(t.Name()))))
			s.name = fmt.Sprint("history ", seed)
			model := reference{spec: randomSpec(random)}
			s.apply(model.spec.spec())
			for step := range 120 {
				c := randomCommand(random, kinds)
				if c.kind == "cancel" && model.orders[c.buyer][c.id].state == "" && step%4 > 0 {
					continue // blocked ids would leave little else to test
				}
				if got, want := s.run(c), model.run(c); got != want {
					t.Fatalf("seed %d, step %d: %+v\ngot  %+v\nwant %+v\n%+v", seed, step, c, got, want, model)
				}
				if c.kind == "wipe" && s.layout.durability == sale.Committed {
					is(t, s.rdb.Del(ctx, s.key()).Err(), nil)
				}
				if c.kind == "check" {
					s.wantModel(&model)
				}
			}
			s.wantModel(&model)
		}
	})
}

func (s *shop) wantModel(model *reference) {
	s.t.Helper()
	held, sold := model.counts(-1, 0)
	s.wantCounts(model.available(0), held, sold)
	current := must(s.Get(ctx, s.name))(s.t)
	held, sold = model.counts(-1, 1)
	second := current.Items[1]
	equal(s.t, [4]int64{second.Stock, second.Available, second.Held, second.Sold}, [4]int64{model.stock(1), model.available(1), held, sold})
	equal(s.t, current.Paused, model.paused)
	for b, buyer := range buyerNames {
		var balance int64
		for _, amount := range must(s.Balances(ctx, s.name, buyer))(s.t) {
			balance += amount.Amount
		}
		equal(s.t, balance, model.balance(b))
	}
}

func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	model := func(spec smallSpec) porcupine.Model {
		return porcupine.Model{
			Init: func() any { return reference{spec: spec} },
			Step: func(state, input, output any) (bool, any) {
				next := state.(reference)
				return next.run(input.(command)) == output.(verdict), next
			},
		}
	}
	everywhere(t, func(t *testing.T, s *shop) {
		kinds := orderKinds
		if s.layout.shards > 1 {
			// Shards are read one after another, so "sold out" can miss units that are given back meanwhile.
			kinds = []string{"order", "order", "confirm", "grant", "lookup"}
		}
		processes := []*shop{s, s.open(ledgerDefaults)}
		for seed := range *histories / 4 {
			spec := randomSpec(rand.New(rand.NewPCG(seed, 0)))
			for _, process := range processes {
				process.name = fmt.Sprint("history ", seed)
			}
			s.apply(spec.spec())

			var mu sync.Mutex
			var group sync.WaitGroup
			var history []porcupine.Operation
			began := time.Now()
			for caller := range 6 {
				group.Go(func() {
					random := rand.New(rand.NewPCG(seed, uint64(caller)+1))
					for range 12 {
						c, called := randomCommand(random, kinds), time.Since(began)
						v := processes[caller%2].run(c)
						returned := time.Since(began)
						if s.layout.shards > 1 && v.code == "sold_out" {
							continue // its count is from a survey, and it changed nothing
						}
						mu.Lock()
						history = append(history, porcupine.Operation{ClientId: caller, Input: c, Output: v, Call: int64(called), Return: int64(returned)})
						mu.Unlock()
					}
				})
			}
			group.Wait()
			if !porcupine.CheckOperations(model(spec), history) {
				t.Fatalf("seed %d: not linearizable from %+v:\n%+v", seed, spec, history)
			}
		}
	})
}
