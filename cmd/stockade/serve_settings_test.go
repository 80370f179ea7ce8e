package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

func saveAs(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// writeLoopbackCertificate saves a new self-signed certificate for 127.0.0.1, and returns a transport that trusts it alone.
func writeLoopbackCertificate(t *testing.T, dir string) (certFile, keyFile string, trusting *http.Transport) {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), NotBefore: time.Now().Add(-time.Hour)}
	template.Subject.CommonName = rand.Text()
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	saveAs(t, certFile, string(certificate))
	saveAs(t, keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return certFile, keyFile, &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
}

func TestServeWithTLSOnBothSidesAndAnACLUser(t *testing.T) {
	t.Parallel()
	cert, key, trusting := writeLoopbackCertificate(t, t.TempDir())
	port := testproc.ReservePort(t)
	redis := redistest.Start(t, "--tls-port", strconv.Itoa(port), "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	if err := redis.Client().Do(t.Context(), "ACL", "SETUSER", "shop", "on", ">p@ss-secret", "~stockade:*", "resetchannels", "&stockade:*", "+@all", "-@admin").Err(); err != nil {
		t.Fatal(err)
	}
	url := "STOCKADE_REDIS=rediss://shop:p%40ss-secret@" + testproc.Addr(port)
	launchServe(t, url).exits(exitUnreachable, "certificate")
	url += "?tls_ca=" + cert
	launchServe(t, url).exits(exitUnreachable, "cannot use Redis") // which asks for the client's

	s := startServe(t, url+"&tls_cert="+cert+"&tls_key="+key, "STOCKADE_TLS_CERT="+cert, "STOCKADE_TLS_KEY="+key)
	if !strings.HasPrefix(s.url, "https://") {
		t.Errorf("serving on %s", s.url)
	}
	s.client.Transport = trusting
	s.work()
}

func TestSIGHUPReloadsEverythingOrNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config, token := filepath.Join(dir, "server.yaml"), filepath.Join(dir, "token")
	saveAs(t, config, "policies: {old: [{name: r, limit: 9, window: 1m}]}")
	saveAs(t, token, "admin-secret\n")
	cert, key, trustingOld := writeLoopbackCertificate(t, dir)
	s := startServe(t, "STOCKADE_REDIS="+redistest.SharedURL(t), "STOCKADE_PREFIX="+redistest.Prefix(), "STOCKADE_DB=none",
		"STOCKADE_ADMIN_TOKEN=", "STOCKADE_ADMIN_TOKEN_FILE="+token, "STOCKADE_CONFIG="+config, "STOCKADE_TLS_CERT="+cert, "STOCKADE_TLS_KEY="+key)
	takes := func(through *http.Transport, policy, want string) {
		t.Helper()
		s.client.Transport = through
		defer through.CloseIdleConnections()
		if text, err := s.call(http.MethodPost, "/v1/limits/take", `{"key":"k","policy":"`+policy+`"}`); !strings.Contains(text, want) {
			t.Fatalf("want %s, got %s, %v", want, text, err)
		}
	}

	saveAs(t, config, "policies: {new: [{name: r, limit: 9, window: 1m}]}")
	saveAs(t, key, "half written")
	s.process.Signal(syscall.SIGHUP)
	s.awaitLog("not reloaded", 1)
	takes(trustingOld, "old", `"allowed":true`)

	_, _, trustingNew := writeLoopbackCertificate(t, dir)
	s.process.Signal(syscall.SIGHUP)
	s.awaitLog(`"msg":"reloaded"`, 1)
	takes(trustingNew, "new", `"allowed":true`)
	takes(trustingNew, "old", "unknown_policy")

	saveAs(t, token, "next-secret\n")
	s.process.Signal(syscall.SIGHUP)
	s.awaitLog(`"msg":"reloaded"`, 2)
	takes(trustingNew, "new", "unauthorized")
	s.process.Signal(syscall.SIGTERM)
	s.exits(0, `"msg":"stopped"`)
}
