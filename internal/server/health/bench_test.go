package health

import (
	"context"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

func BenchmarkReadAllOf2000CommittedSales(b *testing.B) {
	const count = 2000
	ctx := b.Context()
	db, err := sqlite.Open(ctx, sqltest.NewSQLite(b), ledger.Config{})
	must(b, err)
	defer db.Close()
	client, err := stockade.New(redistest.Start(b).Client(), stockade.Config{})
	must(b, err)
	defer client.Close(context.Background())
	sales, err := sale.New(client, sale.Config{Ledger: db})
	must(b, err)
	var applying errgroup.Group
	applying.SetLimit(16)
	for i := range count {
		applying.Go(func() error {
			_, err := sales.Apply(ctx, sale.Spec{Name: fmt.Sprint(i), Items: []sale.ItemSpec{{SKU: "a", Stock: 1}, {SKU: "b", Stock: 1}}})
			return err
		})
	}
	must(b, applying.Wait())

	for b.Loop() {
		if survey, err := ReadAll(ctx, sales); err != nil || survey.Status != fine || len(survey.Sales) != count {
			b.Fatal(err, survey.Status, len(survey.Sales))
		}
	}
}
