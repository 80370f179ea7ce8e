package redisurl

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync/atomic"
)

// takeTLSFiles removes tls_cert, tls_key and tls_ca from the URL, as go-redis does
// not know them, and returns a function that applies them.
func takeTLSFiles(parsed *url.URL) (secure func(*tls.Config), err error) {
	query := parsed.Query()
	if !query.Has("tls_cert") && !query.Has("tls_key") && !query.Has("tls_ca") {
		return func(*tls.Config) {}, nil
	}
	if parsed.Scheme != "rediss" {
		return nil, errors.New("tls_cert, tls_key and tls_ca need the scheme rediss")
	}
	var roots *x509.CertPool
	if query.Has("tls_ca") {
		if roots, err = readRoots(query.Get("tls_ca")); err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
	}
	var identify func(*tls.CertificateRequestInfo) (*tls.Certificate, error)
	if query.Has("tls_cert") || query.Has("tls_key") {
		if identify, err = clientCertificate(query.Get("tls_cert"), query.Get("tls_key")); err != nil {
			return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
		}
	}
	query.Del("tls_cert")
	query.Del("tls_key")
	query.Del("tls_ca")
	parsed.RawQuery = query.Encode()
	return func(config *tls.Config) { config.RootCAs, config.GetClientCertificate = roots, identify }, nil
}

func readRoots(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// clientCertificate reads the files for each new connection, so that a renewal needs
// no restart. While they are broken or half written, the last good pair is used.
func clientCertificate(certFile, keyFile string) (func(*tls.CertificateRequestInfo) (*tls.Certificate, error), error) {
	if certFile == "" || keyFile == "" {
		return nil, errors.New("give both")
	}
	var last atomic.Pointer[tls.Certificate]
	load := func() error {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err == nil {
			last.Store(&pair)
		}
		return err
	}
	return func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		_ = load()
		return last.Load(), nil
	}, load()
}
