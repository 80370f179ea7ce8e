package lock_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/lock"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// exampleLocker stands for stockade.New and lock.New on your own Redis.
func exampleLocker(program *redistest.Program) *lock.Locker {
	rdb, prefix := redistest.Shared(program)
	client := check(stockade.New(rdb, stockade.Config{Prefix: prefix}))
	program.Cleanup(func() { _ = client.Close(context.Background()) })
	return check(lock.New(client, lock.Config{}))
}

func Example() {
	var program redistest.Program
	defer program.Close()
	ctx, locks := context.Background(), exampleLocker(&program)

	err := locks.Do(ctx, "invoice:9001", func(ctx context.Context, fence int64) error {
		_, err := locks.Try(context.Background(), "invoice:9001")
		fmt.Println("a rival:", err)

		// The holder's own context re-enters the lock.
		return locks.Do(ctx, "invoice:9001", func(_ context.Context, again int64) error {
			fmt.Println("the same grant:", again == fence)
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// a rival: lock "invoice:9001": the lock is busy
	// the same grant: true
	// <nil>
}

func ExampleLocker_Acquire() {
	var program redistest.Program
	defer program.Close()
	ctx, locks := context.Background(), exampleLocker(&program)

	for range 3 {
		held, err := locks.Acquire(ctx, "exports", lock.Permits(2), lock.Wait(50*time.Millisecond))
		if errors.Is(err, lock.ErrBusy) {
			fmt.Println("two exports are running")
			return
		}
		check(held, err)
		defer func() { _ = held.Release(ctx) }()
		fmt.Println("exporting")
	}
	// Output:
	// exporting
	// exporting
	// two exports are running
}

func ExampleLocker_Grant() {
	var program redistest.Program
	defer program.Close()
	ctx, locks := context.Background(), exampleLocker(&program)

	grant := check(locks.Grant(ctx, "account:1", lock.Also("account:2"), lock.Owner("transfer-77"), lock.Lease(time.Minute)))

	// Any process can do these.
	renewed := check(locks.Renew(ctx, "transfer-77", 0, "account:1", "account:2"))
	fmt.Println(renewed.Fence == grant.Fence)
	fmt.Println(locks.Release(ctx, "transfer-77", "account:1", "account:2"))
	// Output:
	// true
	// <nil>
}

var errStale = errors.New("a later holder has the invoice")

// The row remembers the latest fence. A holder stamps it before it reads, and
// writes only while the stamp is still its own.
func Example_fence() {
	var program redistest.Program
	defer program.Close()
	ctx, locks := context.Background(), exampleLocker(&program)
	db := sqltest.Open(&program, sqltest.NewSQLite(&program))
	check(db.Exec(`CREATE TABLE invoices (id INTEGER PRIMARY KEY, total INTEGER, fence BIGINT NOT NULL DEFAULT 0)`))
	check(db.Exec(`INSERT INTO invoices (id, total) VALUES (9001, 100)`))

	guarded := func(result sql.Result, err error) error {
		if check(check(result, err).RowsAffected()) == 0 {
			return errStale
		}
		return nil
	}
	addCharge := func(fence int64, amount int, pause func()) error {
		if err := guarded(db.Exec(`UPDATE invoices SET fence = ? WHERE id = 9001 AND fence < ?`, fence, fence)); err != nil {
			return err
		}
		var total int
		if err := db.QueryRow(`SELECT total FROM invoices WHERE id = 9001`).Scan(&total); err != nil {
			return err
		}
		pause()
		return guarded(db.Exec(`UPDATE invoices SET total = ? WHERE id = 9001 AND fence = ?`, total+amount, fence))
	}

	// Nothing renews a Grant, so its holder stands for a process that is paused.
	paused := check(locks.Grant(ctx, "invoice:9001", lock.Lease(300*time.Millisecond)))
	err := addCharge(paused.Fence, 5, func() {
		fmt.Println("the next holder:", locks.Do(ctx, "invoice:9001", func(_ context.Context, fence int64) error {
			return addCharge(fence, 20, func() {})
		}))
	})
	fmt.Println("the paused holder:", err)

	var total int
	check(total, db.QueryRow(`SELECT total FROM invoices WHERE id = 9001`).Scan(&total))
	fmt.Println("total:", total)
	// Output:
	// the next holder: <nil>
	// the paused holder: a later holder has the invoice
	// total: 120
}
