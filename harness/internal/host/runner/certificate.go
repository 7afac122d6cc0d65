package runner

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"
)

// A Certificate is self-signed, in PEM, and lives as long as one server.
type Certificate struct{ Public, Key []byte }

func newCertificate() (*Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour),
		NotAfter: time.Now().AddDate(0, 1, 0)}
	template.Subject.CommonName = "flightbench"
	public, publicErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	return &Certificate{
		Public: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}),
		Key:    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, errors.Join(publicErr, privateErr)
}
