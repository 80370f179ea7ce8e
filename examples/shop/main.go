// Command shop is a whole shop in one endless sale. A cart with a flash offer, an ordinary item, a
// coupon and wallet money is one order, so all of it happens or none. The checkout is rate-limited,
// a payment provider's webhooks settle orders and fill wallets, and one instance at a time makes the report.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8081", "the address to listen on")
	redisAddr := flag.String("redis", "127.0.0.1:6379", "Redis's address")
	db := flag.String("db", "shop.db", "the ledger's SQLite file")
	flag.Parse()
	if err := run(*listen, *redisAddr, *db, os.Getenv("WEBHOOK_SECRET")); err != nil {
		log.Fatal(err)
	}
}

func run(listen, redisAddr, db, webhookSecret string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if webhookSecret == "" {
		return errors.New("set WEBHOOK_SECRET to the secret that the payment provider sends")
	}

	rdb := redis.NewClient(&redis.Options{Addr: redisAddr})
	defer rdb.Close()
	book, err := sqlite.Open(ctx, db, ledger.Config{})
	if err != nil {
		return err
	}
	defer book.Close()
	client, err := stockade.New(rdb, stockade.Config{})
	if err != nil {
		return err
	}
	defer client.Close(context.Background())

	handler, err := newShop(ctx, client, book, webhookSecret)
	if err != nil {
		return err
	}
	server := &http.Server{Addr: listen, Handler: http.MaxBytesHandler(handler, 4096), ReadTimeout: 10 * time.Second}
	ended := make(chan error, 1)
	go func() { ended <- server.ListenAndServe() }()
	log.Printf("the shop is at http://%s", listen)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background())
	}
}
