package mysql

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// plainWord makes one word of spellings such as ssl-mode, ssl_mode and sslMode.
func plainWord(word string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(word))
}

// applySSLOptions takes the TLS options of MySQL's own clients out of
// options.Params, where the driver puts what it does not know.
func applySSLOptions(options *mysql.Config) error {
	ssl := map[string]string{}
	for name, value := range options.Params {
		switch word := plainWord(name); word {
		case "sslmode", "sslca", "sslcert", "sslkey":
			if _, repeated := ssl[word]; repeated {
				return fmt.Errorf("the option %s is given in two spellings", name)
			}
			ssl[word] = value
			delete(options.Params, name)
		}
	}
	if len(ssl) == 0 {
		return nil
	}
	if options.TLSConfig != "" {
		return errors.New("give either tls or the ssl- options, not both")
	}
	config, err := loadCertificates(ssl["sslca"], ssl["sslcert"], ssl["sslkey"])
	if err != nil {
		return err
	}
	switch plainWord(ssl["sslmode"]) {
	case "disabled", "disable":
		return nil
	case "preferred", "prefer":
		config.InsecureSkipVerify, options.AllowFallbackToPlaintext = true, true
	case "required", "require":
		config.InsecureSkipVerify = true
		if config.RootCAs != nil {
			config.VerifyConnection = verifyIssuer(config.RootCAs)
		}
	case "verifyca":
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyIssuer(config.RootCAs)
	case "verifyidentity", "verifyfull", "":
	default:
		return errors.New("ssl-mode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	options.TLS = config
	return nil
}

func loadCertificates(caFile, certFile, keyFile string) (*tls.Config, error) {
	config := &tls.Config{}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("ssl-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ssl-ca: %q holds no PEM certificate", caFile)
		}
	}
	if certFile != "" || keyFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// verifyIssuer checks who signed the server's certificate, but not the host that it names.
func verifyIssuer(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
		return err
	}
}
