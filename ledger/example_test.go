package ledger_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"path/filepath"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

// The hook writes a table of your own, exactly once for each sold order.
func ExampleConfig_onCommit() {
	ctx := context.Background()
	var servers redistest.Program // stands for your own Redis and disk
	defer servers.Close()
	path := filepath.Join(servers.TempDir(), "shop.db")
	shop := must(sql.Open("sqlite", path))
	defer shop.Close()
	must(shop.Exec("CREATE TABLE shipments (buyer TEXT, order_id TEXT)"))

	db := must(sqlite.Open(ctx, path, ledger.Config{
		OnCommit: func(ctx context.Context, tx *sql.Tx, events []sale.Event) error {
			for _, event := range events {
				if event.Kind != sale.EventSold {
					continue
				}
				_, err := tx.ExecContext(ctx, "INSERT INTO shipments VALUES (?, ?)", event.Order.Buyer, event.Order.ID)
				if err != nil {
					return err
				}
			}
			return nil
		},
	}))
	defer db.Close()
	client := must(stockade.New(redistest.Start(&servers).Client(), stockade.Config{}))
	defer client.Close(ctx)
	sales := must(sale.New(client, sale.Config{Ledger: db}))
	must(sales.Apply(ctx, sale.Spec{Name: "618", Items: []sale.ItemSpec{{SKU: "phone", Stock: 10}}}))

	request := sale.Request{Buyer: "u42", ID: "cart-7", Lines: []sale.Line{{SKU: "phone", Quantity: 1}}}
	must(sales.Order(ctx, "618", request))
	must(sales.Order(ctx, "618", request)) // a retry

	var shipments int
	err := shop.QueryRow("SELECT COUNT(*) FROM shipments").Scan(&shipments)
	fmt.Println(shipments, err)
	// Output: 1 <nil>
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
