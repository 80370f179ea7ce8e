package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type patient struct {
	t      *testing.T
	client *stockade.Client
	ledger *ledger.Ledger
	sales  *sale.Sales
}

func admit(t *testing.T, rdb redis.UniversalClient, config stockade.Config) *patient {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	l, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), ledger.Config{})
	must(t, err)
	client, err := stockade.New(rdb, config)
	must(t, err)
	t.Cleanup(func() {
		_ = client.Close(context.Background())
		_ = l.Close()
	})
	sales, err := sale.New(client, sale.Config{Ledger: l, Passive: true})
	must(t, err)
	return &patient{t, client, l, sales}
}

// apply makes a sale that is named after its durability.
func (p *patient) apply(durability sale.Durability) {
	p.t.Helper()
	_, err := p.sales.Apply(p.t.Context(), sale.Spec{Name: string(durability), Durability: durability, Items: []sale.ItemSpec{{SKU: "a", Stock: 10}}})
	must(p.t, err)
}

func (p *patient) check() Report { return Check(p.t.Context(), p.client, p.ledger, p.sales) }

func (p *patient) expect(check string, level Level, text string) Report {
	p.t.Helper()
	report := p.check()
	if !slices.ContainsFunc(report.Findings, func(f Finding) bool {
		return f.Check == check && f.Level == level && strings.Contains(f.Summary+f.Risk+f.Fix, text)
	}) || report.Ready == (level == Danger) {
		p.t.Fatalf("want %s %s with %q, got %+v", level, check, text, report)
	}
	return report
}

func configure(t *testing.T, rdb *redis.Client, name, value string) {
	t.Helper()
	must(t, rdb.ConfigSet(t.Context(), name, value).Err())
}

func TestEveryPrimaryOfASoundDeployment(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		p := admit(t, rdb, stockade.Config{Prefix: prefix})
		p.apply(sale.Committed)
		report := p.expect("sale", OK, "committed")
		for _, f := range report.Findings {
			if f.Check == "" || f.At.IsZero() || f.At.After(report.At) || f.Check == "ledger" && f.TookMS <= 0 {
				t.Errorf("no name or time in %+v", f)
			}
		}
		want := 1
		if _, isCluster := rdb.(*redis.ClusterClient); isCluster {
			want = 3
		}
		for _, check := range []string{"version", "eviction", "memory", "acl", "writes"} {
			passed := map[string]bool{}
			for _, f := range report.Findings {
				if f.Check == check && f.Level == OK {
					passed[f.Subject] = true
				}
			}
			if len(passed) != want {
				t.Errorf("%s passed on %v: %+v", check, passed, report)
			}
		}
	})
}

func TestNothingChangesEvenForALostSale(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	first := admit(t, server.Client(), stockade.Config{})
	first.apply(sale.Committed)
	must(t, first.client.Close(t.Context()))
	server.Restart()

	rdb := server.Client()
	p := admit(t, rdb, stockade.Config{})
	var err error
	p.ledger = first.ledger
	p.sales, err = sale.New(p.client, sale.Config{Ledger: p.ledger, Passive: true})
	must(t, err)
	p.expect("sale", Warning, "missing from Redis")
	if changes := parseInfo(rdb.Info(t.Context()).Val())["rdb_changes_since_last_save"]; changes != "0" {
		t.Errorf("%s changes", changes)
	}
}

func TestEvictionIsJudgedByTheSales(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t, "--appendonly", "yes", "--maxmemory-policy", "allkeys-lru").Client()
	p := admit(t, rdb, stockade.Config{})
	p.apply(sale.Committed)
	p.expect("eviction", Note, "Nothing is evicted now")
	configure(t, rdb, "maxmemory", "100mb")
	p.expect("eviction", Warning, "Locks are refused")
	p.apply(sale.WriteBehind)
	p.expect("eviction", Danger, `"write-behind"`)
	configure(t, rdb, "maxmemory-policy", "volatile-lru")
	p.expect("eviction", Note, "Sales and locks are safe")
}

func TestMemory(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client()
	p := admit(t, rdb, stockade.Config{})
	must(t, rdb.SetRange(t.Context(), "ballast", 30<<20, "x").Err())
	used := parseInfo(rdb.Info(t.Context()).Val()).number("used_memory")
	configure(t, rdb, "maxmemory", fmt.Sprint(used*100/88))
	p.expect("memory", Warning, "more orders")
	configure(t, rdb, "maxmemory", fmt.Sprint(used/2))
	p = admit(t, rdb, stockade.Config{}) // The other would share its last probe for a moment.
	p.expect("memory", Danger, "refuses every order")
	p.expect("writes", Danger, "out of memory")
}

func TestNoPersistenceEndangersOnlyRedisOnlySales(t *testing.T) {
	t.Parallel()
	p := admit(t, redistest.Start(t).Client(), stockade.Config{})
	p.apply(sale.Committed)
	p.expect("persistence", Note, "nothing is saved")
	p.apply(sale.WriteBehind)
	p.expect("persistence", Warning, "nothing is saved")
	p.apply(sale.RedisOnly)
	p.expect("persistence", Danger, `"redis-only"`)
}

func TestReplicas(t *testing.T) {
	t.Parallel()
	deployment := redistest.StartReplicated(t, 1)
	admit(t, deployment.Client(), stockade.Config{Replicas: stockade.NoReplicas}).expect("replicas", Warning, "writes wait for 0")
	onReplica := admit(t, deployment.Replicas[0].Client(), stockade.Config{})
	onReplica.expect("replicas", Danger, "is a replica")
	onReplica.expect("writes", Danger, "READONLY")
	p := admit(t, deployment.Client(), stockade.Config{Replicas: 2})
	p.expect("replicas", Warning, "writes wait for 2")
	admit(t, deployment.Client(), stockade.Config{}).apply(sale.RedisOnly)
	p.expect("replicas", Danger, "writes wait for 2")

	deployment.Replicas[0].Pause()
	if err := testproc.Poll(t.Context(), func() error {
		match := onlineReplica.FindStringSubmatch(deployment.Primary.Replication("slave0"))
		if lag, _ := strconv.Atoi(match[1]); lag < silentReplicaSeconds {
			return errors.New("the replica's lag is " + match[1])
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	admit(t, deployment.Client(), stockade.Config{}).expect("replicas", Danger, "1 of 1 have stalled")
}

func TestClusterFaults(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	admit(t, cluster.Nodes[0].Client(), stockade.Config{Timeout: 2 * time.Second}).expect("cluster", Danger, "redis+cluster://")
	p := admit(t, cluster.Client(), stockade.Config{})
	p.expect("cluster", OK, "")
	cluster.Nodes[1].Kill()
	for _, f := range p.expect("connection", Danger, "").Findings {
		if f.Check == "connection" && f.Subject != cluster.Nodes[1].Addr {
			t.Errorf("%+v", f)
		}
	}
}

func TestRights(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	as := func(name string, rules ...string) *patient {
		must(t, server.Client().ACLSetUser(t.Context(), name, append([]string{"on", ">secret", "~stockade:*", "resetchannels", "&stockade:*"}, rules...)...).Err())
		rdb := redis.NewClient(&redis.Options{Addr: server.Addr, Username: name, Password: "secret"})
		t.Cleanup(func() { _ = rdb.Close() })
		return admit(t, rdb, stockade.Config{})
	}
	managed := as("managed", "+@all", "-@admin")
	managed.expect("acl", OK, "")
	managed.expect("slowlog", Note, "not checked")
	managed.expect("persistence", Note, "CONFIG is blocked")
	as("no-hset", "+@all", "-hset").expect("acl", Danger, "sales need HSET")
	as("no-eval", "+@all", "-@scripting").expect("acl", Danger, "sales need EVAL, EVALSHA")
	as("no-keys", "+@all", "resetkeys", "~shop:*").expect("acl", Danger, "~stockade:*")
	as("no-channels", "+@all", "resetchannels").expect("acl", Warning, "lock wake-ups need PUBLISH, SUBSCRIBE")
	as("no-pttl", "+@all", "-pttl").expect("acl", Warning, "counters need PTTL")
	as("no-info", "+@all", "-info").expect("version", Warning, "INFO is not allowed")
	if keys := server.Client().DBSize(t.Context()).Val(); keys != 0 {
		t.Errorf("%d keys were made", keys)
	}
}

func TestTheDocumentedUserIsEnough(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/doctor.md")
	must(t, err)
	server := redistest.Start(t)
	must(t, server.Client().Do(t.Context(), anys(strings.Fields(regexp.MustCompile(`ACL SETUSER .*`).FindString(string(page))))...).Err())
	// Redis 6.2 can only be asked about rights inside a transaction. Stockade itself makes none.
	if strings.Contains(server.Client().Info(t.Context(), "server").Val(), "redis_version:6.") {
		must(t, server.Client().Do(t.Context(), "ACL", "SETUSER", "shop", "+multi", "+discard").Err())
	}
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "shop", Password: "PASSWORD"})
	t.Cleanup(func() { _ = rdb.Close() })
	p := admit(t, rdb, stockade.Config{})
	p.expect("acl", OK, "")

	ctx := t.Context()
	for _, durability := range []sale.Durability{sale.Committed, sale.WriteBehind, sale.RedisOnly} {
		name := string(durability)
		p.apply(durability)
		_, err := p.sales.Order(ctx, name, sale.Request{Buyer: "b", ID: "1", Lines: []sale.Line{{SKU: "a", Quantity: 1}}})
		must(t, err)
		_, err = p.sales.Items(ctx, name, sale.ItemQuery{})
		must(t, err)
		_, err = p.sales.Audit(ctx, name, sale.AuditOptions{})
		must(t, err)
		must(t, p.sales.Load(ctx))
		must(t, p.sales.Delete(ctx, name, sale.DeleteOptions{}))
	}
}

func TestHooksAreJudgedByFailureAndLag(t *testing.T) {
	t.Parallel()
	for want, hook := range map[string]sale.HookHealth{
		`ok "erp" keeps up`:                                              {Name: "erp", Behind: 9, Lag: time.Second},
		`warning the hook "erp" is 1m0s behind`:                          {Name: "erp", Behind: 1, Lag: time.Minute},
		`warning the hook "erp" is 0s behind, and fails: down`:           {Name: "erp", Behind: 1, Failure: "down"},
		`warning the hook "erp" is 0s behind, and fails at event 7: bad`: {Name: "erp", Behind: 1, Failure: "bad", Event: "7"},
	} {
		if got := judgeHook(hook); string(got.Level)+" "+got.Summary != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestRenamedCommands(t *testing.T) {
	t.Parallel()
	var args []string
	for _, command := range []string{"CONFIG", "SLOWLOG", "ACL", "PERSIST"} {
		args = append(args, "--rename-command", command, "hidden-"+command)
	}
	p := admit(t, redistest.Start(t, args...).Client(), stockade.Config{})
	p.expect("eviction", OK, "noeviction")
	p.expect("acl", Warning, "counters need PERSIST,")
}

func TestFeaturesListWhatTheirLuaCalls(t *testing.T) {
	t.Parallel()
	rdb, _ := redistest.Shared(t)
	word := regexp.MustCompile(`'([A-Z]{3,})'`)
	for folder, names := range map[string][]string{
		"sale/lua": {"sales", "timely expiries", "redis-only sales", "commit notices", "upgrades of sales"}, "internal/core/lua/shared": {"sales"},
		"lock/lua": {"locks", "lock wake-ups"}, "limit/lua": {"limits and counters"},
	} {
		listed := []string{"INFO"} // it has a check of its own
		for _, f := range features {
			if slices.Contains(names, f.name) {
				listed = append(listed, f.commands...)
			}
		}
		files := os.DirFS("../../../" + folder)
		must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := fs.ReadFile(files, path)
			for _, match := range word.FindAllStringSubmatch(string(source), -1) {
				if known, _ := rdb.Do(t.Context(), "command", "info", match[1]).Slice(); known[0] != nil && !slices.Contains(listed, match[1]) {
					t.Errorf("%s/%s calls %s; add it to features, and to the ACL in docs/doctor.md", folder, path, match[1])
				}
			}
			return err
		}))
	}
}

func TestSlowScriptsAreNamedWithoutTheirArguments(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t, "--slowlog-log-slower-than", "1000").Client()
	must(t, rdb.Eval(t.Context(), "for i = 1, 5000000 do end return 'secret'", nil, "secret").Err())
	if report := admit(t, rdb, stockade.Config{}).expect("slowlog", Warning, "an EVAL"); strings.Contains(fmt.Sprint(report), "secret") {
		t.Error(report)
	}
}

func TestFunctions(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	rdb := server.Client()
	p := admit(t, rdb, stockade.Config{})
	if !server.HasFunctions {
		p.expect("functions", OK, "has none")
		return
	}
	p.expect("functions", Note, "not installed")
	library, _ := lua.Library()
	must(t, rdb.FunctionLoad(t.Context(), library.Source+"-- older\n").Err())
	p.expect("functions", Warning, "another build")
	must(t, rdb.FunctionLoadReplace(t.Context(), library.Source).Err())
	p.expect("functions", OK, "current")
}

func TestLedgerDown(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	p := admit(t, rdb, stockade.Config{Prefix: prefix})
	must(t, p.ledger.Close())
	p.expect("ledger", Danger, "take no orders")
}
