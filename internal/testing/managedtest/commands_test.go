package managedtest

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
)

func orderOne(sales *sale.Sales, durability sale.Durability, id int) error {
	_, err := sales.Order(ctx, string(durability), sale.Request{Buyer: "u", ID: fmt.Sprint(id), Lines: []sale.Line{{SKU: "phone", Quantity: 1}}})
	return err
}

func phones(durability sale.Durability, stock int64) sale.Spec {
	return sale.Spec{Name: string(durability), Durability: durability, Items: []sale.ItemSpec{{SKU: "phone", Stock: stock}}}
}

func TestWithoutWaitWritesThatNeedItAreRefusedBeforeTheyRun(t *testing.T) {
	t.Parallel()
	const advice, orders = "set Replicas to NoReplicas (--replicas=-1)", 200
	rdb := redistest.StartManaged(t, redistest.StartReplicated(t, 1).Primary).Client()
	noReplicas := stockade.Config{Replicas: stockade.NoReplicas}
	advised := must(sale.New(newClient(t, rdb, noReplicas), sale.Config{}))(t)
	must(advised.Apply(ctx, phones(sale.RedisOnly, 1)))(t)

	// Committed orders wait for SQL and not for replicas, so they go on, even in the same round trips.
	sales := newSales(t, rdb, stockade.Config{})
	must(sales.Apply(ctx, phones(sale.Committed, orders)))(t)
	together(t, 2*orders, func(i int) error {
		if i%2 == 0 {
			return orderOne(sales, sale.Committed, i)
		}
		wantError(t, orderOne(sales, sale.RedisOnly, i), stockade.ErrUnavailable, advice)
		return nil
	})
	client := newClient(t, rdb, stockade.Config{})
	_, err := must(lock.New(client, lock.Config{}))(t).Try(ctx, "x")
	wantError(t, err, stockade.ErrUnavailable, advice)
	_, err = must(limit.NewCounter(client, limit.CounterConfig{Name: "c"}))(t).Add(ctx, "k", 1)
	wantError(t, err, stockade.ErrUnavailable, advice)

	// With the advice taken all works, and the refused calls have taken nothing.
	client = newClient(t, rdb, noReplicas)
	must(0, orderOne(advised, sale.RedisOnly, -1))(t)
	must(0, must(must(lock.New(client, lock.Config{}))(t).Try(ctx, "x"))(t).Release(ctx))(t)
	if got := must(must(limit.NewCounter(client, limit.CounterConfig{Name: "c"}))(t).Add(ctx, "k", 1))(t).Value; got != 1 {
		t.Errorf("the counter is at %d, want 1", got)
	}
}

func TestWritesFollowTheRightToWait(t *testing.T) {
	t.Parallel()
	rdb := redistest.StartReplicated(t, 1).Client()
	counter := must(limit.NewCounter(newClient(t, rdb, stockade.Config{Replicas: 1}), limit.CounterConfig{Name: "c"}))(t)
	add := func() error { _, err := counter.Add(ctx, "k", 1); return err }
	must(0, add())(t)
	must(rdb.Do(ctx, "ACL", "SETUSER", "default", "-wait").Result())(t)
	wantError(t, add(), stockade.ErrOutcomeUnknown, "waiting for replicas")
	wantError(t, add(), stockade.ErrUnavailable, "does not run WAIT")
	must(rdb.Do(ctx, "ACL", "SETUSER", "default", "+wait").Result())(t)
	must(0, testproc.Poll(ctx, add))(t)
}

func TestWithoutInfoInScriptsASaleStillSellsOut(t *testing.T) {
	t.Parallel()
	sales := newSales(t, redistest.StartManaged(t, redistest.Start(t)).Client(), stockade.Config{})
	must(sales.Apply(ctx, phones(sale.Committed, 1)))(t)
	must(0, orderOne(sales, sale.Committed, 1))(t)
	wantError(t, orderOne(sales, sale.Committed, 2), sale.ErrSoldOut, "phone")
}

func TestWithoutInfoInScriptsAServerThatEvictsIsStillRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--maxmemory", "50mb", "--maxmemory-policy", "allkeys-lru")
	admin := server.Client()
	locks := must(lock.New(newClient(t, redistest.StartManaged(t, server).Client(), stockade.Config{}), lock.Config{}))(t)
	together(t, 50, func(i int) error {
		_, err := locks.Try(ctx, fmt.Sprint(i))
		wantError(t, err, lock.ErrEvictable, "maxmemory-policy is allkeys-lru")
		return nil
	})
	if keys := admin.DBSize(ctx).Val(); keys != 0 {
		t.Errorf("refused acquires left %d keys", keys)
	}

	awaitAnswer := func(setting, value string, want error) {
		must(admin.ConfigSet(ctx, setting, value).Result())(t)
		must(0, testproc.Poll(ctx, func() error {
			if _, err := locks.Grant(ctx, "x", lock.Read()); !errors.Is(err, want) {
				return errors.New(fmt.Sprint("after a change of ", setting, ", an acquire gets ", err))
			}
			return nil
		}))(t)
	}
	awaitAnswer("maxmemory-policy", "volatile-lru", nil)
	awaitAnswer("maxmemory-policy", "allkeys-lfu", lock.ErrEvictable)
	awaitAnswer("maxmemory", "0", nil)
}

func TestWithNoInfoAtAllLocksWarnOnce(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	must(rdb.Do(ctx, "ACL", "SETUSER", "default", "-info").Result())(t)
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer log.Close()
	client := newClient(t, rdb, stockade.Config{Replicas: stockade.NoReplicas, Logger: slog.New(slog.NewTextHandler(log, nil))})
	locks := must(lock.New(client, lock.Config{}))(t)
	together(t, 50, func(i int) error { _, err := locks.Grant(ctx, fmt.Sprint(i)); return err })
	if logged := string(must(os.ReadFile(log.Name()))(t)); strings.Count(logged, `WARN msg="INFO does not show Redis's maxmemory-policy`) != 1 {
		t.Errorf("want one warning in:\n%s", logged)
	}
}
