package ledger_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// BenchmarkStore times the SQL side alone, with the servers' default durability.
// An operation is 1,000 orders, so -benchtime 1000x makes a sale of a million.
func BenchmarkStore(b *testing.B) {
	const size = 1000
	for name, newDSN := range map[string]func(sqltest.TB) string{
		"sqlite":   sqltest.NewSQLite,
		"postgres": func(tb sqltest.TB) string { return sqltest.StartPostgres(tb).NewDatabase() },
		"mysql":    func(tb sqltest.TB) string { return sqltest.StartMySQL(tb).NewDatabase() },
	} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, newDSN(b), ledger.Config{})
			var pages, seq int64
			commit := func(page, orders int64, isNew bool) {
				seq++
				c := changes{Entries: []journal.Entry{entry(seq)}, Items: []journal.Item{{SKU: "phone", Sold: seq}}}
				c.Entries[0].Body = strings.Repeat("x", 50*int(orders))
				for i := range orders {
					o := order(fmt.Sprint("buyer-", uint32(page*size+i)*2654435761), "cart")
					if isNew {
						o.State = sale.Held
					}
					c.Orders = append(c.Orders, orderChange{Order: o, New: isNew, Seqs: []int64{seq}})
				}
				f.commit(c)
			}
			commit(pages, size, true)
			pages++
			b.Run("create", func(b *testing.B) {
				for ; b.Loop(); pages++ {
					commit(pages, size, true)
				}
			})
			b.Run("read", func(b *testing.B) {
				for page := int64(0); b.Loop(); page++ {
					_, _, err := f.Orders(b.Context(), f.shard, page%pages*size, size)
					check(b, err)
				}
			})
			b.Run("confirm", func(b *testing.B) {
				for page := int64(0); b.Loop(); page++ {
					commit(page%pages, size, false)
				}
			})
			b.Run("create-one", func(b *testing.B) {
				for ; b.Loop(); pages++ {
					commit(pages, 1, true)
				}
			})
		})
	}
}
