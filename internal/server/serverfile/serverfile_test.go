package serverfile

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/server/webhook"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/sale"
)

const whole = `policies:
  api: [{name: api, limit: 100, window: 1m}]
  2024:
    on_outage: local
    outage_after: 200ms
    rules:
      - {name: no, limit: 5, window: 1h, algorithm: sliding-log, ban: 15m}
      - {name: all, limit: 0, calendar: day, zone: UTC, key: 007}
tokens:
  - {name: prometheus, scope: metrics, secret_file: token}
  - {name: shop, scope: application, secret_env: TEST_SHOP}
webhooks:
  - {name: erp, url: "https://erp.example.com/stockade", secret_env: TEST_ERP, kinds: [sold]}
scripts: ./lua
`

func TestMain(m *testing.M) {
	_ = os.Setenv("TEST_SHOP", "shop-hunter2")
	_ = os.Setenv("TEST_ERP", "whsec_"+strings.Repeat("YWJj", 8))
	os.Exit(m.Run())
}

func load(t *testing.T, text string) (File, error) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"f.yaml": text, "token": "\uFEFFfile-hunter2\r\n", "empty": "", "two": "a-hunter2\nb-hunter2\n", "lua/one.lua": "return 1", "bad/one.lua": "\nreturn (",
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "f.yaml"), httpapi.Tokens{})
}

func TestFileIsReadAsTyped(t *testing.T) {
	t.Parallel()
	want := File{
		Policies: map[string]limit.Config{
			"api": {Rules: []limit.Rule{{Name: "api", Limit: 100, Window: time.Minute}}},
			"2024": {OnOutage: limit.Local, OutageAfter: 200 * time.Millisecond, Rules: []limit.Rule{
				{Name: "no", Limit: 5, Window: time.Hour, Algorithm: limit.SlidingLog, Ban: 15 * time.Minute},
				{Name: "all", Calendar: limit.Day, Zone: "UTC", Key: "007"},
			}},
		},
		Webhooks:    []webhook.Webhook{{Name: "erp", URL: "https://erp.example.com/stockade", Key: []byte(strings.Repeat("abc", 8)), Kinds: []sale.EventKind{sale.EventSold}}},
		ScriptCount: 1,
	}
	want.Tokens, _ = want.Tokens.With("prometheus", "metrics", "file-hunter2")
	want.Tokens, _ = want.Tokens.With("shop", "application", "shop-hunter2")
	for _, text := range []string{whole, "\uFEFF" + strings.ReplaceAll(whole, "\n", "\r\n")} {
		got, err := load(t, text)
		if got.Scripts = nil; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestEachMistakeIsNamedOnItsLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, mistaken, want string }{
		{whole, "# nothing", "1: the file is empty"},
		{"policies:", "Policies:", `1: unknown field "Policies"; did you mean policies?`},
		{"2024:", "api:", `3: the field "api" already stands on line 2`},
		{"limit: 100", "limit: 0100", `2: limit "0100" has a leading zero`},
		{"limit: 100, ", "", "2: a rule has no limit"},
		{"window: 1m", "window: 60", `2: window "60" has no unit`},
		{", window: 1m", "", `2: rule "api": the window is 0s`},
		{"[{name: api, limit: 100, window: 1m}]", "[]", "2: there are 0 rules"},
		{"[{name: api, limit: 100, window: 1m}]", "100", "2: a policy's rules must be a list"},
		{"local", "open", `3: unknown outage policy "open"`},
		{"name: all", "name: no", `3: two rules are named "no"`},
		{"zone: UTC", "zone: Mars", `8: rule "all"`},
		{"scope: metrics", "scope: all", `10: the scope "all" is not one of`},
		{"secret_file: token", "secret_file: hunter2", "10: the secret's file cannot be read"},
		{"secret_file: token", "secret_file: empty", "10: the secret's file must hold"},
		{"secret_file: token", "secret_file: two", "10: the token prometheus must be one line"},
		{"secret_file: token", "secret: hunter2", `10: unknown field "secret"`},
		{", secret_file: token", "", "10: a token needs either"},
		{"secret_file: token", "secret_env: TEST_SHOP", "11: the tokens prometheus and shop are the same"},
		{"name: shop", "name: prometheus", `11: the name "prometheus" already stands on line 10`},
		{"TEST_SHOP", "hunter2", "11: secret_env must be the name of an environment variable"},
		{"https://", "ftp://me:hunter2@", "13: url must be like"},
		{"TEST_ERP", "TEST_SHOP", "13: secret_env must name a variable that holds whsec_"},
		{"[sold]", "[bought]", `13: unknown kind "bought"`},
		{"[sold]", "[]", "13: kinds must be a list"},
		{"./lua", "./token", "14: scripts must be a folder"},
		{"./lua", "./bad", "14: one.lua:2"},
	} {
		_, err := load(t, strings.Replace(whole, c.old, c.mistaken, 1))
		if !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), "f.yaml:"+c.want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s:\n got %v\nwant only %s", c.mistaken, err, c.want)
		}
	}
}
