package ledger_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/sale"
)

func TestTheDocumentedQueries(t *testing.T) {
	page, err := os.ReadFile("../docs/ledger-tables.md")
	check(t, err)
	queries := regexp.MustCompile("(?s)```sql(.*?)```").FindAllStringSubmatch(string(page), -1)
	each(t, func(t *testing.T, f *fixture) {
		paid, late := order("ann", "1"), order("张三", "2")
		paid.Lines[0].Quantity, paid.Debits = 3, []sale.Amount{{Balance: "wallet", Amount: 900}}
		paid.Refunded = &sale.Returned{Lines: []sale.Line{{SKU: "phone", Quantity: 1}}, Debits: []sale.Amount{{Balance: "wallet", Amount: 300}}}
		late.State = sale.RefundDue
		c := created(paid, late)
		c.Items = []journal.Item{{SKU: "phone", Stock: 10, Available: 7, Sold: 3}}
		f.commit(c)

		var answers []string
		for _, query := range queries {
			rows, err := sqltest.Open(t, f.dsn).Query(query[1])
			check(t, err)
			for rows.Next() {
				columns, err := rows.Columns()
				check(t, err)
				var row [4]string
				check(t, rows.Scan([]any{&row[0], &row[1], &row[2], &row[3]}[:len(columns)]...))
				answers = append(answers, strings.Join(row[:2], " "))
			}
			check(t, rows.Err())
		}
		equal(t, answers, []string{"phone 2", "wallet 600", "张三 2", "phone 10"})
	})
}
