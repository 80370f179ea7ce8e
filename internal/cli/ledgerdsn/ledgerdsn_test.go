package ledgerdsn_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/ledger"
)

// Each DSN's HOST is a server of the test's own, which hangs up on everyone.
func TestFailuresHaveAKindAndNoPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	server := redistest.StartProxy(t, "")
	server.Cut()
	for kind, dsns := range map[error][]string{
		stockade.ErrInvalid: {
			"", " ", ":memory:", "file:shop.db", "sqlite://shop.db", "sqlite:shop.db", "shop.db?_pragma=foreign_keys(1)", ".", "no/such/shop.db",
			"redis://u:s3cret@HOST", "jdbc:mysql://HOST/shop?password=s3cret", "jdbc:sqlserver://HOST;password=s3cret",
			"u:s3cret@tcp(HOST)/shop", "u:s3cret/x@tcp(HOST)/shop", "u:s3cret@/shop", "u@/shop", "u:s3cret@HOST/shop", "tcp(HOST)/shop", "HOST", "HOST/shop",
			"host=HOST password=s3cret", "Server=HOST;Password=s3cret", "postgres:/u:s3cret@HOST/shop", " postgres://u:s3cret@HOST/shop",
			"postgres://u:s3cret/x@HOST/shop", "postgres://u:12?s3cret@HOST/shop", "postgres://u:12#s3cret@HOST/shop", "postgres://u:s3cret%zz@HOST/shop",
			"postgres://u:s3cret@HOST/shop?sslmode=sometimes", "postgres://HOST/shop?password=s3cret&connect_timeout=soon",
			"mysql://u:s3cret@tcp(HOST)/shop", "mysql://u:s3cret@HOST", "mysql://u:s3cret@/shop", "mysql://u:s3cret@HOST/shop?tls=perhaps",
			"mysql://u:s3cret@HOST/shop?strict=true",
		},
		stockade.ErrUnavailable: {
			"postgres://u:s3cret@HOST/shop", "POSTGRESQL://u:s3cret%2F@HOST/shop", "postgres://u:x@s3cret@HOST/shop", "postgres://u:s3cret@HOST,HOST/shop",
			"postgres://HOST/shop?user=u&password=s3cret", "mysql://u:s3cret@HOST/shop", "mariadb://HOST/shop?user=u&password=s3cret",
		},
	} {
		for _, dsn := range dsns {
			dsn = strings.ReplaceAll(dsn, "HOST", server.Addr)
			_, err := ledgerdsn.Open(t.Context(), dsn, ledger.Config{})
			if !errors.Is(err, kind) {
				t.Errorf("%q: got %v, want %v", dsn, err, kind)
			} else if text := err.Error() + ledgerdsn.Describe(dsn); strings.Contains(text, "s3cret") {
				t.Errorf("%q: the password is in %q", dsn, text)
			}
		}
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("files were created: %v", files)
	}
}

func TestPathsAreTakenAsTyped(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"shop", "双十一 sale.db", "a#b%20c?.db", "me@work.db", "./year=2027.db", "./sale-12:00.db"} {
		l, err := ledgerdsn.Open(t.Context(), path, ledger.Config{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(path); errors.Join(err, l.Close()) != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
	for _, path := range []string{`C:\data\shop.db`, "C:/Users/me@work/shop.db", "/srv/a:b/shop.db"} {
		if !ledgerdsn.IsSQLite(path) || ledgerdsn.Describe(path) != path {
			t.Errorf("%q is not taken for a path", path)
		}
	}
}

func TestAnotherKindOfFileIsLeftAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	const yaml = "name: \"618\"\n"
	if err := os.WriteFile("sale.yaml", []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := ledgerdsn.Open(t.Context(), "sale.yaml", ledger.Config{})
	if after, _ := os.ReadFile("sale.yaml"); !errors.Is(err, stockade.ErrInvalid) || string(after) != yaml {
		t.Errorf("got %v, and the file holds %q", err, after)
	}
}

func TestDescribe(t *testing.T) {
	if got := ledgerdsn.Describe("postgres://u:p@db:5432/shop?password=p"); got != "postgres://db:5432/shop" {
		t.Error(got)
	}
}
