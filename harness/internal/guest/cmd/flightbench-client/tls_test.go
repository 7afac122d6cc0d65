package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/protocol"
)

// selfSigned returns a certificate for an address, and a file that holds it for use as sslrootcert.
func selfSigned(t *testing.T, address string) (tls.Certificate, string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.ParseIP(address)},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	path := filepath.Join(t.TempDir(), "root.crt")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o644))
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, path
}

// sendsPassword reports whether a client logs in to a Flight server with that certificate.
func sendsPassword(t *testing.T, driver, parameters string, certificate tls.Certificate) bool {
	var called atomic.Bool
	service := grpc.NewServer(grpc.Creds(credentials.NewServerTLSFromCert(&certificate)),
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
			called.Store(true)
			return status.Error(codes.Unauthenticated, "wrong password")
		}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = service.Serve(listener) }()
	defer service.Stop()
	server := protocol.Server{URL: postgres.URL + "?" + parameters, Flight: "grpc+tls://" + listener.Addr().String()}
	_, err = do(protocol.Job{Server: server, Measure: &protocol.Measure{Driver: driver}})
	wantError(t, err, "connect: ")
	return called.Load()
}

func TestFlightClientsTrustTheAdapterAsSSLModeSays(t *testing.T) {
	right, rightRoot := selfSigned(t, "127.0.0.1")
	misnamed, misnamedRoot := selfSigned(t, "127.0.0.2")
	for _, test := range []struct {
		parameters  string
		certificate tls.Certificate
		trusted     bool
	}{
		{"", right, true},
		{"sslmode=require", right, true},
		{"sslmode=disable", right, false},
		{"sslrootcert=system", right, false},
		{"sslrootcert=" + misnamedRoot, right, false},
		{"sslmode=require&sslrootcert=" + misnamedRoot, right, false},
		{"sslmode=require&sslrootcert=" + misnamedRoot, misnamed, true},
		{"sslmode=verify-ca&sslrootcert=" + misnamedRoot, right, false},
		{"sslmode=verify-ca&sslrootcert=" + misnamedRoot, misnamed, true},
		{"sslmode=verify-full&sslrootcert=" + misnamedRoot, misnamed, false},
		{"sslmode=verify-full&sslrootcert=" + rightRoot, right, true},
	} {
		for _, driver := range []string{"flight", "adbc"} {
			if sent := sendsPassword(t, driver, test.parameters, test.certificate); sent != test.trusted {
				t.Errorf("%s with %q: sent the password: %t, want %t", driver, test.parameters, sent, test.trusted)
			}
		}
	}
}

// pgJDBC checks no certificate under sslmode=require, and libpq refuses that mode with sslrootcert=system.
func TestOtherDriversAreToldWhatARootCertificateImplies(t *testing.T) {
	_, root := selfSigned(t, "127.0.0.1")
	for _, test := range []struct{ parameters, scheme, want string }{
		{"", "grpc", "disable"},
		{"", "grpc+tls", "require"},
		{"sslmode=prefer", "grpc", "prefer"},
		{"sslmode=disable&sslmode=verify-full", "grpc", "verify-full"},
		{"sslrootcert=" + root, "grpc", "disable"},
		{"sslrootcert=" + root, "grpc+tls", "verify-ca"},
		{"sslmode=require&sslrootcert=" + root, "grpc", "verify-ca"},
		{"sslmode=verify-full&sslrootcert=" + root, "grpc+tls", "verify-full"},
		{"sslrootcert=system", "grpc+tls", "verify-full"},
	} {
		server := protocol.Server{URL: postgres.URL + "?" + test.parameters, Flight: test.scheme + "://127.0.0.1:1"}
		login, err := fixture.Target{Server: server}.Login()
		must(t, err)
		address, err := url.Parse(login.URL)
		must(t, err)
		if got := address.Query().Get("sslmode"); got != test.want {
			t.Errorf("%q with %s: got %s, want %s", test.parameters, test.scheme, got, test.want)
		}
	}
}
