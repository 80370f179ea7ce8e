package sale_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/stockade-go/stockade/sale"
)

var histories = flag.Uint64("histories", 3, "how many seeded histories each model test runs in each layout")

const historySteps = 200

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var modelZones = sync.OnceValue(func() (zones []*time.Location) {
	for _, name := range []string{"Asia/Shanghai", "America/St_Johns", "UTC"} {
		zone, _ := time.LoadLocation(name) // A nil zone panics at its first use.
		zones = append(zones, zone)
	}
	return zones
})

func randomItem(random *rand.Rand, item int) smallItem {
	declared := smallItem{stock: 2 + random.Int64N(12), limit: pick[int64](random, 0, 0, 0, 2, 4)}
	switch item {
	case kit:
		declared.uses = pick(random, units{}, units{1, 2}, units{0, 1})
	case pack:
		declared.uses = pick(random, units{kit: 2}, units{0: 1, kit: 1})
	}
	return declared
}

func randomLimit(random *rand.Rand, index int) smallLimit {
	limit := smallLimit{
		max:    pick[int64](random, 0, 0, 0, 2, 4, 6),
		covers: pick(random, coverage{}, coverage{0: true}, coverage{1: true}, coverage{0: true, kit: true}),
		byCard: strings.HasPrefix(limitNames[index], "card"), zone: modelZones()[0],
	}
	if !limit.byCard {
		limit.calendar, limit.zone = pick(random, "", sale.Day, sale.Week, sale.Month), pick(random, modelZones()...)
	} else if limitNames[index] == "card-day" {
		limit.calendar = sale.Day
	}
	return limit
}

// changeSpec changes some parts of a spec, and keeps the others.
func changeSpec(random *rand.Rand, spec smallSpec, oneIn int) smallSpec {
	changes := func() bool { return random.IntN(oneIn) == 0 }
	for item := range spec.items {
		if changes() {
			spec.items[item] = randomItem(random, item)
		}
	}
	for i := range spec.limits {
		if limit := randomLimit(random, i); changes() && (!limit.byCard || !spec.sharded) {
			spec.limits[i] = limit
		}
	}
	if changes() {
		spec.withKit, spec.saleLimit = random.IntN(4) > 0, pick[int64](random, 0, 0, 4, 7)
	}
	if changes() {
		spec.hold, spec.maxHold = pick[int64](random, 0, 100, 1000, 1000), pick[int64](random, 0, 0, 2000)
	}
	return spec
}

// newReference returns a sale with a random spec. A third have no limits to begin with.
func newReference(random *rand.Rand, sharded bool) reference {
	for {
		var model reference
		spec := changeSpec(random, smallSpec{sharded: sharded}, 1)
		if random.IntN(3) == 0 {
			spec.saleLimit, spec.limits = 0, [namedLimits]smallLimit{}
			spec.items[0].limit, spec.items[1].limit, spec.items[kit].limit = 0, 0, 0
		}
		if model.apply(spec).code == "" {
			return model
		}
	}
}

const hourMS = 60 * 60 * 1000

var (
	orderTerms = []terms{
		{lines: units{1, 0}}, {lines: units{1, 0}}, {lines: units{1, 2}, debit: 5}, {lines: units{0, 2}, debit: 2, credit: 4},
		{lines: units{kit: 1}}, {lines: units{0: 1, kit: 2}}, {lines: units{pack: 1}}, {lines: units{3, 3}}, {debit: 2, credit: 3}, {credit: 3},
	}
	refundTerms = []terms{{}, {lines: units{1, 0}}, {lines: units{0, 1}, debit: 1}, {lines: units{kit: 1}}, {debit: 2}, {credit: 3}}

	// usualStates are those in which a kind of command has most to do.
	usualStates = map[string][]sale.State{
		"confirm": {sale.Held, sale.Expired}, "cancel": {sale.Held}, "extend": {sale.Held}, "amend": {sale.Held},
		"refund": {sale.Sold}, "repaid": {sale.RefundDue}, "order": {""},
	}
)

// randomCommand mostly picks an order that suits the kind, and often repeats what has been asked of it.
func randomCommand(random *rand.Rand, kinds []string, model *reference) command {
	c := command{kind: pick(random, kinds...), subID: random.IntN(3), item: random.IntN(skus)}
	var o *referenceOrder
	for tries := pick(random, 1, 30, 30); tries > 0 && (o == nil || !slices.Contains(usualStates[c.kind], o.state)); tries-- {
		c.buyer, c.id = random.IntN(buyers), random.IntN(ids)
		o = &model.orders[c.buyer][c.id]
	}
	repeats := random.IntN(4) > 0
	switch c.kind {
	case "order":
		c.terms = pick(random, orderTerms...)
		c.options = options{
			meta: pick(random, "", "", `{"note":"礼物"}`), card: pick(random, "", "visa", "visa", "visa", "amex"), hold: pick[int64](random, 0, 0, 0, 500, 30*hourMS),
		}
		if repeats && o.requested != (terms{}) {
			c.terms, c.options = o.requested, pick(random, o.options, o.options, c.options)
		}
	case "confirm":
		c.payment = pick(random, "", "", "pay-1", "pay-2")
	case "extend":
		c.amount = pick[int64](random, 100, 1500, 1500, 50*hourMS)
	case "amend":
		c.terms, c.amount = pick(random, orderTerms...), pick(random, max(o.revision, 1), max(o.revision, 1), 1)
		if !repeats && o.amendedFrom > 0 {
			c.terms, c.amount = o.terms, o.amendedFrom
		}
	case "refund":
		c.terms, c.restock = pick(random, refundTerms...), random.IntN(3) > 0
		if earlier := o.refunds[c.subID%2]; repeats && earlier.made {
			c.terms, c.restock = earlier.terms, earlier.restock
		}
	case "grant":
		c.amount = pick[int64](random, 6, 6, 9, -3)
	case "restock", "count":
		earlier := model.restocks[c.subID]
		if c.amount = pick[int64](random, 2, 5, -1, -4); c.kind == "count" {
			earlier, c.amount = model.counts[c.subID], pick[int64](random, 0, 1, 4, 9)
		}
		if repeats && earlier.made {
			c.item, c.amount = earlier.item, earlier.amount
		}
	case "apply":
		c.spec = changeSpec(random, model.spec, 3)
	case "set":
		c.item = pick(random, c.item, pack)
		c.declared = randomItem(random, c.item)
	case "wait":
		c.amount = pick[int64](random, 50, 100, 999, 1000, 1000, 9*hourMS, 24*hourMS, 6*24*hourMS)
	}
	return c
}

var (
	buyersKinds = strings.Fields("order order order order order confirm confirm cancel refund refund amend amend extend repaid grant lookup")
	everyKind   = slices.Concat(buyersKinds, buyersKinds, strings.Fields(
		"restock count apply apply apply set set delist pause resume resume resume wait wait wait retire retire lose check"))
)

// history yields a seed's commands, each chosen after the one before has run on the model.
func history(seed uint64, sharded bool) (*reference, iter.Seq2[int, command]) {
	random := rand.New(rand.NewPCG(seed, 0))
	model := newReference(random, sharded)
	return &model, func(yield func(int, command) bool) {
		for step := range historySteps {
			c := randomCommand(random, everyKind, &model)
			blocksAnID := c.kind == "cancel" && model.orders[c.buyer][c.id].state == ""
			if blocksAnID && step%4 > 0 {
				continue // blocked ids would leave little else to test
			}
			if !yield(step, c) {
				return
			}
		}
	}
}

// Along the way, sales with a ledger are rebuilt, and committed ones retire what they can and lose their shards.
func TestSaleFollowsTheModel(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		for number := range *histories {
			seed := uint64(crc32.ChecksumIEEE([]byte(t.Name())))<<16 + number
			s.name = fmt.Sprint("history ", number)
			s.nowMS.Store(startMS)
			s.followHistory(seed)
		}
	})
}

func (s *shop) followHistory(seed uint64) {
	t := s.t
	model, commands := history(seed, s.layout.shards > 1)
	must(s.Apply(ctx, s.specOf(model.spec)))(t)
	var story strings.Builder
	fmt.Fprintf(&story, "%s: %+v\n", s.name, s.specOf(model.spec))
	defer func() {
		if t.Failed() {
			t.Log(story.String())
		}
	}()
	for step, c := range commands {
		got, want := s.run(c), model.run(c)
		fmt.Fprintf(&story, "%d: %s: %s %s\n", step, s.describe(c), want.code, want.order.state)
		if !want.matches(got) {
			t.Fatalf("step %d:\ngot  %+v\nwant %+v", step, got, want)
		}
		switch isCommitted := s.layout.durability == sale.Committed; {
		case c.kind == "retire" && isCommitted:
			is(t, s.Retire(ctx, s.name), nil)
		case c.kind == "lose" && isCommitted:
			is(t, s.rdb.Del(ctx, must(s.ShardKeys(ctx, s.name))(t)[c.subID%s.layout.shards]).Err(), nil)
		case c.kind == "lose" && s.layout != redisOnly:
			must(s.Rebuild(ctx, s.name, sale.RebuildOptions{}))(t)
		case c.kind == "check":
			s.wantModel(model)
		}
	}
	s.wantModel(model)
}

func (s *shop) describe(c command) string {
	switch c.kind {
	case "apply":
		return fmt.Sprintf("apply %v", s.specOf(c.spec))
	case "set", "delist", "restock", "count":
		return fmt.Sprint(c.kind, " ", c.subID, " ", skuNames[c.item], " ", c.amount, c.declared)
	}
	return fmt.Sprint(c.kind, " ", c.buyer, "/", c.id, "/", c.subID, c.terms, c.options, c.payment, " ", c.restock, c.amount)
}

// The histories are worth little unless they reach each answer of each call.
func TestHistoriesReachEveryAnswer(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range uint64(48) {
		model, commands := history(seed, false)
		for _, c := range commands {
			v := model.run(c)
			if v.replayed {
				v.code = "replayed"
			}
			seen[c.kind+" "+v.code] = true
			for name := range v.faults {
				seen[v.code+" "+name] = true
			}
			seen["several short"] = seen["several short"] || v.code == "sold_out" && len(v.faults) > 1
			seen["a shortage"] = seen["a shortage"] || model.available(c.item) < 0
		}
	}
	for kind, answers := range map[string]string{
		"order":   "replayed id_conflict cancelled invalid unknown_item paused buyer_limit sold_out insufficient_balance",
		"confirm": "replayed unknown_order cancelled refund_due already_paid",
		"amend":   "replayed wrong_state stale_revision unknown_item paused buyer_limit sold_out insufficient_balance",
		"extend":  "replayed wrong_state invalid", "refund": "replayed id_conflict wrong_state over_refund",
		"repaid": "replayed wrong_state", "cancel": "replayed wrong_state", "grant": "replayed id_conflict insufficient_balance",
		"restock": "replayed id_conflict sold_out unknown_item", "count": "replayed id_conflict unknown_item",
		"apply": "cannot_apply invalid", "set": "cannot_apply invalid", "delist": "unknown_item",
		"buyer_limit": "a:1 first second card card-day", "sold_out": "a:1 b kit pack",
	} {
		for answer := range strings.FieldsSeq(answers) {
			if !seen[kind+" "+answer] {
				t.Errorf("no history has %s %s", kind, answer)
			}
		}
	}
	equal(t, [2]bool{seen["several short"], seen["a shortage"]}, [2]bool{true, true})
}

func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	everywhere(t, func(t *testing.T, s *shop) {
		// Shards are surveyed after the buyer's own has refused, so more lines may be short by then than it named.
		kinds, agrees := append([]string{"restock", "cancel"}, buyersKinds...), verdict.allows
		if s.layout.shards == 1 {
			kinds, agrees = append(kinds, "count", "set"), verdict.matches
		}
		processes := []*shop{s, s.open(ledgerDefaults)}
		for number := range *histories {
			random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), number))
			start := newReference(random, s.layout.shards > 1)
			for _, process := range processes {
				process.name = fmt.Sprint("history ", number)
			}
			must(s.Apply(ctx, s.specOf(start.spec)))(t)

			// The commands are chosen as if they ran one after another, and dealt out in turns.
			const callers, callsEach = 6, 12
			var history []porcupine.Operation
			for expected := start; len(history) < callers*callsEach; {
				c := randomCommand(random, kinds, &expected)
				expected.run(c)
				for range pick(random, 1, 1, 2) { // Some are sent twice at once.
					history = append(history, porcupine.Operation{ClientId: len(history) % callers, Input: c})
				}
			}
			began := time.Now()
			crowd(callers, func(caller int) error {
				for i := caller; i < len(history); i += callers {
					call := &history[i]
					call.Call = int64(time.Since(began))
					call.Output = processes[caller%2].run(call.Input.(command))
					call.Return = int64(time.Since(began))
				}
				return nil
			})

			model := porcupine.Model{
				Init: func() any { return start },
				Step: func(state, input, output any) (bool, any) {
					next := state.(reference)
					return agrees(next.run(input.(command)), output.(verdict)), next
				},
			}
			if !porcupine.CheckOperations(model, history) {
				for _, call := range history {
					t.Logf("%d to %d: %s: %v", call.Call/1000, call.Return/1000, s.describe(call.Input.(command)), call.Output)
				}
				t.Fatalf("history %d is not linearizable from %+v", number, s.specOf(start.spec))
			}
			s.wantSound()
		}
	})
}
