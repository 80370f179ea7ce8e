package ledger_test

import (
	"context"
	"crypto/x509"
	"database/sql"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

func TestPgBouncerNeedsNoOption(t *testing.T) {
	t.Parallel()
	dsn := sqltest.ThroughPgBouncer(t, sqltest.NewPostgres(t))
	fixtures := []*fixture{newFixture(t, dsn, ledger.Config{}), newFixture(t, dsn, ledger.Config{})}
	together(t, 16, func(i int) error {
		f := fixtures[i%2]
		return f.try(created(order("ann", strconv.Itoa(i))))
	})
	equal(t, fixtures[0].allOrders(3)[0].CreatedMS, noon)
	equal(t, len(fixtures[1].allOrders(3)), 16)
}

func TestDirectConnectionsKeepStatementsPrepared(t *testing.T) {
	t.Parallel()
	var prepared int
	f := newFixture(t, sqltest.NewPostgres(t), ledger.Config{OnCommit: func(ctx context.Context, tx *sql.Tx, _ []sale.Event) error {
		return tx.QueryRowContext(ctx, "SELECT COUNT(*) FROM pg_prepared_statements").Scan(&prepared)
	}})
	f.commit(changes{})
	check(t, f.deliver(0, 1))
	equal(t, prepared > 0, true)
}

func TestALedgerFurtherDownTheSearchPathIsNotAdopted(t *testing.T) {
	t.Parallel()
	public := newFixture(t, sqltest.NewPostgres(t), ledger.Config{})
	idAt := func(path string) string {
		return open(t, public.dsn+"&search_path="+path, ledger.Config{}).Journal().ID()
	}
	wantRefusal := func(text string) {
		_, err := tryOpen(t, public.dsn+"&search_path=sales,public", ledger.Config{})
		wantError(t, err, stockade.ErrInvalid)
		wantText(t, err, text)
	}
	wantRefusal("does not exist")
	public.exec("CREATE SCHEMA sales")
	wantRefusal("search_path=public")

	equal(t, idAt("public,sales"), public.ID())
	own := idAt("sales")
	equal(t, own == public.ID(), false)
	equal(t, idAt("SALES,public"), own)
	equal(t, idAt("%22sales%22,public"), own)
}

func TestUnknownMySQLOptionsAreRefusedByName(t *testing.T) {
	t.Parallel()
	dsn := sqltest.NewMySQL(t)
	for _, option := range []string{"serverTimezone=UTC", "connect-timeout=5", "pwd=s3cret!", "ssl-mode=s3cret", "ssl-ca=missing.pem"} {
		_, err := tryOpen(t, dsn+"?"+option, ledger.Config{})
		name, _, _ := strings.Cut(option, "=")
		wantError(t, err, stockade.ErrInvalid)
		wantText(t, err, name)
		equal(t, strings.Contains(err.Error(), "s3cret"), false)
	}
	for _, option := range []string{"lock_wait_timeout=50", "ssl-mode=DISABLED", "sslMode=PREFERRED"} {
		open(t, dsn+"?"+option, ledger.Config{})
	}
}

func TestMySQLSSLModes(t *testing.T) {
	t.Parallel()
	cert, key := writeCertificate(t)
	dsn := sqltest.StartMySQL(t, "--ssl-cert="+cert, "--ssl-key="+key, "--loose-ssl").NewDatabase()
	open(t, dsn, ledger.Config{})
	(&fixture{t: t, dsn: dsn}).exec("ALTER USER 'stockade'@'127.0.0.1' REQUIRE SSL")
	for _, options := range []string{
		"ssl-mode=REQUIRED", "sslmode=require", "ssl_mode=preferred", "sslMode=VERIFY_CA&ssl-ca=" + cert, "ssl-mode=VERIFY_IDENTITY&ssl-ca=" + cert,
	} {
		open(t, dsn+"?"+options, ledger.Config{})
	}
	for options, cause := range map[string]string{"ssl-mode=DISABLED": "denied", "ssl-mode=VERIFY_CA": "x509", "ssl-mode=VERIFY_IDENTITY": "x509"} {
		_, err := tryOpen(t, dsn+"?"+options, ledger.Config{})
		wantText(t, err, cause)
	}
}

// writeCertificate saves httptest's certificate for 127.0.0.1 where an unprivileged server can read it.
func writeCertificate(t *testing.T) (certFile, keyFile string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(t, err)
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o644))
	return certFile, keyFile
}

func TestANilLedgerDoesNotPanic(t *testing.T) {
	t.Parallel()
	for _, l := range []*ledger.Ledger{nil, {}} {
		equal(t, l.Journal() == nil, true)
		wantError(t, l.Ping(t.Context()), stockade.ErrUnavailable)
		check(t, l.Close())
	}
}
