package ledger_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
)

const catalogSize = 20_000

// shop makes the commits of one shard's traffic.
type shop struct {
	*fixture
	at     journal.Cursor
	random *rand.Rand
	skus   *rand.Zipf
	held   []journal.Order
}

func newShop(f *fixture, shard journal.Shard, items int) *shop {
	s := &shop{fixture: f.on(shard), random: rand.New(rand.NewPCG(uint64(shard.Sale), 1))}
	s.skus = rand.NewZipf(s.random, 1.01, 1, uint64(items-1))
	s.send(s.newItems(0, items))
	return s
}

func sku(n int) string { return fmt.Sprintf("sku-%08d", n) }

func (s *shop) newItems(first, count int) changes {
	var c changes
	for n := range count {
		c.Items = append(c.Items, item(sku(first+n), 1e9, 0, 0))
	}
	return s.plan(c, 40*count)
}

// checkouts holds so many new carts, and settles those of the commit before.
func (s *shop) checkouts(carts int) changes {
	var c changes
	for i, o := range s.held {
		if o.State, o.Revision = "sold", 2; i%10 == 9 {
			o.State = "cancelled"
		}
		c.Orders = append(c.Orders, orderChange{Order: o})
	}
	s.held = nil
	for i := range carts {
		o := s.newOrder([]int{1, 1, 2, 2, 3, 6}[s.random.IntN(6)])
		o.State, o.ExpiresMS = "held", noon+60_000
		if i%4 == 3 {
			o.Amounts = []journal.Amount{{Balance: "wallet", Amount: 900}}
			c.Balances = append(c.Balances, journal.Balance{Buyer: o.Buyer, Name: "wallet", Amount: 100})
		}
		s.held, c.Orders = append(s.held, o), append(c.Orders, orderChange{Order: o, New: true})
	}
	slices.SortFunc(c.Balances, func(a, b journal.Balance) int { return strings.Compare(a.Buyer, b.Buyer) })
	c.Balances = slices.Compact(c.Balances)
	return s.withCounts(c)
}

// sales sells one unit to each of so many buyers.
func (s *shop) sales(orders int) changes {
	var c changes
	for range orders {
		c.Orders = append(c.Orders, orderChange{Order: s.newOrder(1), New: true})
	}
	return s.withCounts(c)
}

func (s *shop) newOrder(lines int) journal.Order {
	o := order(fmt.Sprint("buyer-", s.random.IntN(500_000)), fmt.Sprintf("%016x-%019x", s.random.Uint64(), s.random.Uint64()))
	o.Lines = nil
	for range lines {
		o.Lines = append(o.Lines, journal.Line{SKU: sku(int(s.skus.Uint64())), Quantity: 1})
	}
	slices.SortFunc(o.Lines, func(a, b journal.Line) int { return strings.Compare(a.SKU, b.SKU) })
	o.Lines = slices.Compact(o.Lines)
	return o
}

func (s *shop) withCounts(c changes) changes {
	counted := map[string]bool{}
	for _, o := range c.Orders {
		for _, line := range o.Lines {
			if !counted[line.SKU] {
				counted[line.SKU], c.Counts = true, append(c.Counts, journal.Counts{SKU: line.SKU, Available: 1e9, Sold: s.at.Seq})
			}
		}
	}
	return s.plan(c, 100*len(c.Orders))
}

func (s *shop) plan(c changes, bodyBytes int) changes {
	c = s.after(s.at, c)
	c.Entries[0].Body = strings.Repeat("x", bodyBytes)
	s.at.Position = c.Entries[0].Position
	return c
}

func (s *shop) send(commits ...changes) {
	for _, result := range value(s.Commit(s.t.Context(), commits))(s.t) {
		equal(s.t, result.Done, true)
	}
}

// eachDurable runs a benchmark on each database, with the servers' default durability.
func eachDurable(b *testing.B, run func(b *testing.B, newDSN func(sqltest.TB) string)) {
	b.Run("sqlite", func(b *testing.B) { run(b, sqltest.NewSQLite) })
	b.Run("postgres", func(b *testing.B) {
		server := sqltest.StartPostgres(b)
		run(b, func(sqltest.TB) string { return server.NewDatabase() })
	})
	b.Run("mysql", func(b *testing.B) {
		server := sqltest.StartMySQL(b)
		run(b, func(sqltest.TB) string { return server.NewDatabase() })
	})
}

// BenchmarkCommit times the SQL side of one transaction, without making its commits.
func BenchmarkCommit(b *testing.B) {
	eachDurable(b, func(b *testing.B, newDSN func(sqltest.TB) string) {
		for _, shape := range []struct {
			name         string
			sales, items int
			next         func(s *shop, round int) changes
		}{
			{"one-event", 1, catalogSize, func(s *shop, round int) changes { return s.checkouts(1 - round%2) }},
			{"60-events", 1, catalogSize, func(s *shop, _ int) changes { return s.checkouts(30) }},
			{"1000-events", 1, catalogSize, func(s *shop, _ int) changes { return s.checkouts(500) }},
			{"500-orders-of-one-item", 1, 1, func(s *shop, _ int) changes { return s.sales(500) }},
			{"150-sales", 150, 1, func(s *shop, _ int) changes { return s.sales(1) }},
			{"5000-new-items", 1, 1, func(s *shop, round int) changes { return s.newItems(1+round*5000, 5000) }},
		} {
			b.Run(shape.name, func(b *testing.B) {
				f := newFixture(b, newDSN(b), ledger.Config{})
				shops, commits := make([]*shop, shape.sales), make([]changes, shape.sales)
				for i := range shops {
					shops[i] = newShop(f, journal.Shard{Sale: value(f.Create(b.Context(), newSale(sku(i), 1)))(b).ID}, shape.items)
				}
				for round := 0; b.Loop(); round++ {
					b.StopTimer()
					for i, s := range shops {
						commits[i] = shape.next(s, round)
					}
					b.StartTimer()
					shops[0].send(commits...)
				}
			})
		}
	})
}

// BenchmarkRebuild reads 50,000 items, orders or balances, in pages of 5,000.
func BenchmarkRebuild(b *testing.B) {
	const rows, pageSize = 50_000, 5000
	eachDurable(b, func(b *testing.B, newDSN func(sqltest.TB) string) {
		f := newFixture(b, newDSN(b), ledger.Config{})
		s := newShop(f, f.shard, rows)
		for range rows / pageSize {
			s.send(s.checkouts(pageSize))
		}
		for name, read := range map[string]func() int{
			"items":    func() int { return len(s.allItems(pageSize)) },
			"orders":   func() int { return len(s.allOrders(pageSize)) },
			"held":     func() int { return len(s.matchingOrders(journal.OrderQuery{State: "held", Limit: pageSize})) },
			"balances": func() int { return len(s.allBalances(pageSize)) },
		} {
			b.Run(name, func(b *testing.B) {
				var total int
				for b.Loop() {
					total += read()
				}
				b.ReportMetric(float64(total)/b.Elapsed().Seconds(), "results/s")
			})
		}
	})
}
