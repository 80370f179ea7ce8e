package redistest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func ExampleStart() {
	var tb redistest.Program
	defer tb.Close()
	fmt.Println(redistest.Start(&tb).Client().Ping(context.Background()).Val())
	// Output: PONG
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantValue(t *testing.T, rdb redis.Cmdable, key, want string) {
	t.Helper()
	got, err := rdb.Get(t.Context(), key).Result()
	if got != want || err != nil && !errors.Is(err, redis.Nil) {
		t.Fatalf("%s = %q, %v; want %q", key, got, err, want)
	}
}

func TestEachDeploymentServesAndEnforcesItsSlots(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		check(t, rdb.Set(t.Context(), prefix+"k", "v", 0).Err())
		wantValue(t, rdb, prefix+"k", "v")
		err := rdb.Eval(t.Context(), "return 1", []string{prefix + "{a}", prefix + "{b}"}).Err()
		enforces := strings.HasSuffix(t.Name(), "cluster") || strings.HasSuffix(t.Name(), "proxy")
		if (err != nil) != enforces {
			t.Fatalf("a script across slots gave %v", err)
		}
	})
}

func TestURLsReachTheirDeployments(t *testing.T) {
	t.Parallel()
	redistest.EachURL(t, func(t *testing.T, url, prefix string) {
		var rdb redis.UniversalClient
		switch scheme, rest, _ := strings.Cut(url, ":"); scheme {
		case "redis+sentinel":
			options, err := redis.ParseFailoverURL("redis:" + rest)
			check(t, err)
			rdb = redis.NewFailoverClient(options)
		case "redis+cluster":
			options, err := redis.ParseClusterURL("redis:" + rest)
			check(t, err)
			rdb = redis.NewClusterClient(options)
		default:
			options, err := redis.ParseURL(url)
			check(t, err)
			rdb = redis.NewClient(options)
		}
		defer rdb.Close()
		check(t, rdb.Set(t.Context(), prefix+"k", "v", 0).Err())
	})
}

func TestRestartKeepsOnlyWhatWasSaved(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--requirepass", "two words")
	rdb := server.Client()
	check(t, rdb.Set(t.Context(), "k", "saved", 0).Err())
	check(t, rdb.Save(t.Context()).Err())
	check(t, rdb.Set(t.Context(), "k", "lost", 0).Err())
	server.Kill()
	server.Restart()
	wantValue(t, rdb, "k", "saved")
}

func TestPausedServerAnswersAfterResume(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Pause()
	answered := make(chan error, 1)
	go func() { answered <- server.Client().Ping(t.Context()).Err() }()
	select {
	case err := <-answered:
		t.Fatalf("a paused server answered: %v", err)
	case <-time.After(50 * time.Millisecond):
	}
	server.Resume()
	check(t, <-answered)
}

func TestSentinelFailsOver(t *testing.T) {
	t.Parallel()
	deployment := redistest.StartSentinel(t)
	old := deployment.Primary()
	conn := old.Client().Conn()
	check(t, conn.Set(t.Context(), "k", "v", 0).Err())
	check(t, conn.Wait(t.Context(), 1, time.Minute).Err())
	old.Kill()
	wantValue(t, deployment.AwaitFailover(old).Client(), "k", "v")
}

func TestClusterFailsOver(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 1)
	old := cluster.PrimaryFor("k")
	old.Kill()
	info, err := cluster.AwaitFailover("k", old).Client().Info(t.Context(), "replication").Result()
	if !strings.Contains(info, "role:master") {
		t.Fatalf("the new owner is no primary: %s %v", info, err)
	}
}

func TestSlotMigratesInSteps(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 2, 0)
	rdb := cluster.Client()
	check(t, rdb.MSet(t.Context(), "{s}a", "1", "{s}b", "2").Err())
	migration := cluster.BeginMigration("{s}")
	migration.MoveKeys(1)
	if left := migration.From.Client().DBSize(t.Context()).Val(); left != 1 {
		t.Fatalf("%d keys are left, want 1", left)
	}
	migration.Finish()
	if cluster.PrimaryFor("{s}") != migration.To {
		t.Fatal("the slot kept its owner")
	}
	wantValue(t, migration.To.Client(), "{s}a", "1")
	wantValue(t, rdb, "{s}b", "2")
}
