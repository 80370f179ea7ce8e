// The frame around the manual's Go fragments: the names that a page may use without declaring them.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel"
	"google.golang.org/grpc"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/limit/grpclimit"
	"github.com/stockade-go/stockade/limit/httplimit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/script"
	"github.com/stockade-go/stockade/stockadeotel"
	"github.com/stockade-go/stockade/stockadeprom"
)

var (
	ctx    = context.Background()
	rdb    = redis.NewClient(must(redis.ParseURL(os.Getenv("STOCKADE_REDIS"))))
	client = must(stockade.New(rdb, stockade.Config{}))
	sales  = must(sale.New(client, sale.Config{Ledger: must(sqlite.Open(ctx, "shop.db", ledger.Config{}))}))
	err    error

	phone, address, cursor = "+8613800138000", "203.0.113.7", ""
	mux                    = http.NewServeMux()

	pages = map[string]func() error{}
)

func charge(context.Context, int64) error { return nil }
func export(context.Context) error        { return nil }
func publish([]sale.Event)                {}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if err := pages[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}
