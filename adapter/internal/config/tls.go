package config

import (
	"crypto/tls"
	"fmt"
)

// LoadTLS reads PostgreSQL's certificate and key. Relative names work because the gateway runs in
// the data directory.
func (c Config) LoadTLS() (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf(
			"grpc+tls needs a certificate in ssl_cert_file (%q) and its key, without a passphrase, in ssl_key_file (%q): %w",
			c.CertFile,
			c.KeyFile,
			err,
		)
	}
	// HTTP/2 forbids anything before TLS 1.2, so only the upper two versions can be chosen between.
	settings := &tls.Config{
		Certificates: []tls.Certificate{certificate},
		MinVersion:   tls.VersionTLS12,
		NextProtos:   []string{"h2"},
	}
	if c.MinTLSVersion == "TLSv1.3" {
		settings.MinVersion = tls.VersionTLS13
	}
	if c.MaxTLSVersion != "" && c.MaxTLSVersion != "TLSv1.3" {
		settings.MaxVersion = tls.VersionTLS12
	}
	return settings, c.Request(settings)
}
