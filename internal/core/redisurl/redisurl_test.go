package redisurl

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func mustOpen(t *testing.T, address string) redis.UniversalClient {
	t.Helper()
	rdb, err := Open(address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

func TestStandaloneForms(t *testing.T) {
	t.Parallel()
	type parsed struct {
		network, addr, user, password string
		db                            int
		tls                           bool
	}
	for address, want := range map[string]parsed{
		"127.0.0.1:7000":                       {network: "tcp", addr: "127.0.0.1:7000"},
		"redis://[::1]:7000/3":                 {network: "tcp", addr: "[::1]:7000", db: 3},
		"redis://:secret@127.0.0.1:7000":       {network: "tcp", addr: "127.0.0.1:7000", password: "secret"},
		"rediss://shop:p%40%2F@127.0.0.1:7000": {network: "tcp", addr: "127.0.0.1:7000", user: "shop", password: "p@/", tls: true},
		"unix:///run/shop.sock?db=2":           {network: "unix", addr: "/run/shop.sock", db: 2},
	} {
		o := mustOpen(t, address).(*redis.Client).Options()
		if got := (parsed{o.Network, o.Addr, o.Username, o.Password, o.DB, o.TLSConfig != nil}); got != want {
			t.Errorf("%s: got %+v", address, got)
		}
	}
}

func TestClusterForm(t *testing.T) {
	t.Parallel()
	o := mustOpen(t, "rediss+cluster://shop:secret@127.0.0.1:7000?addr=127.0.0.1:7001").(*redis.ClusterClient).Options()
	if !slices.Equal(o.Addrs, []string{"127.0.0.1:7000", "127.0.0.1:7001"}) || o.Username != "shop" || o.Password != "secret" || o.TLSConfig == nil {
		t.Errorf("got %+v", o)
	}
}

func TestEachDeploymentAnswers(t *testing.T) {
	t.Parallel()
	redistest.EachURL(t, func(t *testing.T, url, prefix string) {
		if err := mustOpen(t, url).Set(t.Context(), prefix+"key", 1, 0).Err(); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSentinelsAndServersHaveTheirOwnCredentials(t *testing.T) {
	t.Parallel()
	deployment := redistest.StartSentinel(t)
	addUser := func(server *redistest.Server, name string) {
		if err := server.Client().ACLSetUser(t.Context(), name, "on", ">"+name+"-secret", "~*", "&*", "+@all").Err(); err != nil {
			t.Fatal(err)
		}
	}
	addUser(deployment.Primary(), "shop")
	addUser(deployment.Sentinels[0], "watch")
	address := "redis+sentinel://shop:shop-secret@" + deployment.Sentinels[0].Addr + "?master_name=" + redistest.MasterName + "&sentinel_username=watch&sentinel_password="
	if user, err := mustOpen(t, address+"watch-secret").Do(t.Context(), "acl", "whoami").Text(); user != "shop" {
		t.Errorf("got %q, %v", user, err)
	}
	if err := mustOpen(t, address+"wrong&max_retries=-1").Ping(t.Context()).Err(); err == nil {
		t.Error("the sentinels' password was not used")
	}
}

func TestMistakesAreNamedWithoutThePassword(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"http://:secret@127.0.0.1:7000":                            "scheme",
		"redis+ring://:secret@127.0.0.1:7000":                      "the scheme must be",
		"redis+sentinel://127.0.0.1:7000?sentinel_password=secret": "master_name",
		"redis://:secret@127.0.0.1:7000/zero":                      "database number",
		"redis://:secret@127.0.0.1:7000?pool=1":                    "unexpected option",
		"redis://:secret@127.0.0.1:port":                           "malformed",
		"redis://:secret%@127.0.0.1:7000":                          "percent-encoded",
		"redis://:1/secret@127.0.0.1:7000":                         "percent-encoded",
		"redis://:1?secret@127.0.0.1:7000":                         "percent-encoded",
		"redis://:1#secret@127.0.0.1:7000":                         "percent-encoded",
	} {
		_, err := Open(address)
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error()+Describe(address), "secret") {
			t.Errorf("%s: got %v, described as %s", address, err, Describe(address))
		}
	}
}

func TestRemoteIsJudgedFromTheText(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]bool{
		"localhost:7000": false, "redis://:7000": false, "rediss://u:p@[::1]:7000/1": false, "127.0.0.2": false, "unix:///run/shop.sock": false,
		"redis.example:7000": true, "redis://localhost.example": true, "redis://127.0.0.1:p@192.0.2.1": true,
		"redis+cluster://127.0.0.1:7000?addr=192.0.2.1:7000": true,
	} {
		if IsRemote(address) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}

func TestTLSFilesAreCheckedAtOnce(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"redis://127.0.0.1:7000?tls_ca=ca.pem":           "need the scheme rediss",
		"rediss+cluster://127.0.0.1:7000?tls_cert=a.pem": "give both",
		"rediss://127.0.0.1:7000?tls_cert=a&tls_key=b":   "no such file",
		"rediss+sentinel://127.0.0.1:7000?tls_ca=tls.go": "holds no PEM certificate",
	} {
		if _, err := Open(address); !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", address, err)
		}
	}
}
