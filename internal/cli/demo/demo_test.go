package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/doctor"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, rdb redis.UniversalClient, prefix string) *Stage {
	t.Helper()
	stage, err := Open(t.Context(), rdb, stockade.Config{Prefix: prefix})
	must(t, err)
	t.Cleanup(func() { must(t, stage.Close()) })
	return stage
}

func ignore(int64) {}

func runFlash(t *testing.T, stage *Stage, crowd Crowd) *Flash {
	t.Helper()
	flash, err := stage.NewFlash(t.Context(), crowd)
	must(t, err)
	outcome, err := flash.Run(t.Context(), ignore)
	must(t, err)
	proof, err := flash.Prove(t.Context(), ignore)
	must(t, err)
	want := min(crowd.Stock, crowd.Buyers)
	if !proof.Exact || proof.Sold != want || outcome.Accepted != want || outcome.Refused != crowd.Buyers-want {
		t.Errorf("%+v %+v", outcome, proof)
	}
	if want > 1 && (outcome.WipedAfter < 1 || outcome.WipedAfter >= want) {
		t.Errorf("the wipe came after %d of %d orders", outcome.WipedAfter, want)
	}
	return flash
}

func TestAnyCrowdIsExact(t *testing.T) {
	t.Parallel()
	for _, crowd := range []Crowd{
		{100, 5000, 1000}, {0, 10, 5}, {10, 0, 5}, {0, 0, 1}, {1, 50, 50}, {2, 2, 1}, {3, 9, 1}, {maxStock, 7, 100}, {3000, 3000, 500},
	} {
		t.Run(fmt.Sprint(crowd), func(t *testing.T) {
			t.Parallel()
			runFlash(t, open(t, nil, ""), crowd)
		})
	}
}

func TestTheProofCanFail(t *testing.T) {
	t.Parallel()
	flash := runFlash(t, open(t, nil, ""), Crowd{4, 8, 1})
	flash.acknowledged[0], flash.acknowledged[7] = false, true
	if proof, err := flash.Prove(t.Context(), ignore); err != nil || proof.Exact || proof.Lost != 1 || proof.Unexpected != 1 {
		t.Errorf("%+v, %v", proof, err)
	}
}

func TestNaiveIsExactWithoutARace(t *testing.T) {
	t.Parallel()
	if naive, err := open(t, nil, "").RunNaive(t.Context(), Crowd{20, 100, 1}); err != nil || naive != (Naive{Stock: 20, Sold: 20}) {
		t.Errorf("%+v, %v", naive, err)
	}
}

func keysUnder(t *testing.T, rdb redis.UniversalClient, prefix string) (found []string) {
	t.Helper()
	var mu sync.Mutex
	collect := func(ctx context.Context, node *redis.Client) error {
		keys, err := node.Keys(ctx, "*").Result()
		mu.Lock()
		defer mu.Unlock()
		for _, key := range keys {
			if name, ok := strings.CutPrefix(key, prefix); ok {
				found = append(found, name)
			}
		}
		return err
	}
	if cluster, ok := rdb.(*redis.ClusterClient); ok {
		must(t, cluster.ForEachMaster(t.Context(), collect))
	} else {
		must(t, collect(t.Context(), rdb.(*redis.Client)))
	}
	return found
}

func TestARealRedisIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		prefix += "[*]:"
		must(t, rdb.Set(t.Context(), prefix+"sale:{flash}", "yours", 0).Err())
		stage, crowd := open(t, rdb, prefix), Crowd{100, 2000, 500}
		_, err := stage.RunNaive(t.Context(), crowd)
		must(t, err)
		runFlash(t, stage, crowd)
		must(t, stage.Close())

		shared := open(t, rdb, prefix)
		must(t, shared.Share())
		for i := range 20 {
			must(t, rdb.Set(t.Context(), fmt.Sprint(shared.Config.Prefix, i), 1, 0).Err())
		}
		must(t, shared.Close())
		if left := keysUnder(t, rdb, prefix); len(left) != 1 || rdb.Get(t.Context(), prefix+left[0]).Val() != "yours" {
			t.Errorf("left %q", left)
		}
	})
}

func TestAnInterruptedRunCleansUp(t *testing.T) {
	temporary := t.TempDir()
	rdb, prefix := redistest.Shared(t)
	t.Setenv("TMPDIR", temporary)
	stage := open(t, rdb, prefix)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	flash, err := stage.NewFlash(ctx, Crowd{100_000, 100_000, 500})
	must(t, err)
	if _, err := flash.Run(ctx, func(int64) { interrupt() }); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	must(t, stage.Close())
	if files, _ := os.ReadDir(temporary); len(files) > 0 || len(keysUnder(t, rdb, prefix)) > 0 {
		t.Errorf("left %v and %q", files, keysUnder(t, rdb, prefix))
	}
}

// embeddedClient fails the test if anything is logged.
func embeddedClient(t *testing.T) (*Stage, *stockade.Client) {
	stage := open(t, nil, "")
	var logged strings.Builder
	stage.Config.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	client, err := stockade.New(stage.Redis, stage.Config)
	must(t, err)
	t.Cleanup(func() {
		must(t, client.Close(context.Background()))
		if logged.Len() > 0 {
			t.Error(logged.String())
		}
	})
	return stage, client
}

func TestLocksLimitsAndTheDoctorWorkEmbedded(t *testing.T) {
	t.Parallel()
	stage, client := embeddedClient(t)
	locks, err := lock.New(client, lock.Config{})
	must(t, err)
	var group sync.WaitGroup
	var fences []int64
	var mu sync.Mutex
	for range 10 {
		group.Go(func() {
			if err := locks.Do(t.Context(), "job", func(_ context.Context, fence int64) error {
				if !mu.TryLock() {
					return errors.New("two holders")
				}
				defer mu.Unlock()
				if fences = append(fences, fence); len(fences) > 1 && fence <= fences[len(fences)-2] {
					return fmt.Errorf("fences %v", fences)
				}
				return nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()

	for _, algorithm := range []limit.Algorithm{limit.TokenBucket, limit.FixedWindow, limit.SlidingWindow, limit.SlidingLog} {
		limiter, err := limit.New(client, limit.Config{Rules: []limit.Rule{{Name: string(algorithm), Algorithm: algorithm, Limit: 3, Window: 240 * time.Hour}}})
		must(t, err)
		for i := range 5 {
			if decision, err := limiter.Take(t.Context(), "u1", 1); err != nil || decision.Allowed != (i < 3) {
				t.Errorf("%s, take %d: %+v, %v", algorithm, i, decision, err)
			}
		}
	}
	counter, err := limit.NewCounter(client, limit.CounterConfig{Name: "visits"})
	must(t, err)
	for want := int64(2); want < 6; want += 2 {
		if count, err := counter.Add(t.Context(), "u1", 2); err != nil || count.Value != want {
			t.Errorf("%+v, %v", count, err)
		}
	}

	sales, err := sale.New(client, sale.Config{Ledger: stage.Ledger, Passive: true})
	must(t, err)
	for _, f := range doctor.Check(t.Context(), client, stage.Ledger, sales).Findings {
		if f.Level != doctor.OK && f.Level != doctor.Note {
			t.Errorf("%+v", f)
		}
	}
	must(t, stage.Redis.Set(t.Context(), "brief", 1, time.Millisecond).Err())
	for stage.Redis.Exists(t.Context(), "brief").Val() == 1 {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestTrafficShowsEveryKindOfEvent(t *testing.T) {
	t.Parallel()
	stage, client := embeddedClient(t)
	sales, err := sale.New(client, sale.Config{Ledger: stage.Ledger})
	must(t, err)
	traffic := &Traffic{sales: sales, tick: time.Millisecond, roundTicks: 1 << 30}
	must(t, traffic.apply(t.Context()))
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	var running sync.WaitGroup
	running.Go(func() { traffic.Run(ctx) })
	defer running.Wait()
	defer stop()

	awaited := map[sale.EventKind]bool{
		sale.EventHeld: true, sale.EventSold: true, sale.EventCancelled: true, sale.EventExpired: true, sale.EventRestocked: true, sale.EventGranted: true,
	}
	for cursors := map[string]string{}; len(awaited) > 0; time.Sleep(50 * time.Millisecond) {
		for _, spec := range traffic.specs() {
			page, err := sales.Events(ctx, spec.Name, sale.Page{Cursor: cursors[spec.Name]})
			if err != nil {
				t.Fatalf("%v, still without %v", err, awaited)
			}
			cursors[spec.Name] = page.Next
			for _, event := range page.Events {
				delete(awaited, event.Kind)
			}
		}
	}
}
