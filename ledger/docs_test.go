package ledger_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
)

func TestTheDocumentedQueries(t *testing.T) {
	page, err := os.ReadFile("../docs/ledger-tables.md")
	check(t, err)
	queries := regexp.MustCompile("(?s)```sql(.*?)```").FindAllStringSubmatch(string(page), -1)
	each(t, func(t *testing.T, f *fixture) {
		paid, late := order("ann", "1"), order("张三", "2")
		paid.Lines[0].Quantity, paid.Lines[0].Refunded = 3, 1
		paid.Amounts = []journal.Amount{{Balance: "wallet", Amount: 900, Refunded: 300}}
		late.State = "refund_due"
		c := created(paid, late)
		c.Items = []journal.Item{item("phone", 7, 0, 3)}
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
