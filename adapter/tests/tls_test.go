//go:build integration && linux

package tests

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
)

// installCertificate gives the server a new certificate, and returns settings that trust only it.
func (c *cluster) installCertificate(t *testing.T) *tls.Config {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true,
		BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)

	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	require.NoError(t, c.write("data/server.crt", string(certificatePEM)))
	require.NoError(t, c.write("data/server.key",
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certificatePEM))
	return &tls.Config{RootCAs: roots}
}

func (c *cluster) tlsURI() string {
	return fmt.Sprintf("arrow_flight_sql.uri = 'grpc+tls://%s'", c.flightAddress())
}

func TestTLS(t *testing.T) {
	t.Parallel()
	server := newCluster(t)
	first := server.installCertificate(t)
	settings := []string{server.tlsURI(), "ssl = on", "ssl_ca_file = 'server.crt'"}
	require.NoError(t, server.start(settings...))
	require.NoError(t, server.awaitFlight())
	with := func(trusting *tls.Config) login { return login{from: remote, transport: credentials.NewTLS(trusting)} }

	established := server.connect(t, with(first))
	requireStatus(t, server.tryLogin(t, login{}), codes.Unavailable)

	const gatewayLine = "host all all 127.0.0.1/32 scram-sha-256"
	server.setHBA(t, gatewayLine, "hostnossl all all 127.0.0.2/32 trust")
	requireStatus(t, server.tryLogin(t, with(first)), codes.Unauthenticated, "no pg_hba.conf entry", "SSL encryption")
	server.setHBA(t, gatewayLine, "hostssl all all 127.0.0.2/32 cert")
	requireStatus(t, server.tryLogin(t, with(first)), codes.Unauthenticated, "requires a valid client certificate")
	server.setHBA(t, gatewayLine, "hostssl all all 127.0.0.2/32 scram-sha-256 clientcert=verify-ca")
	requireStatus(t, server.tryLogin(t, with(first)), codes.Unauthenticated, "requires a valid client certificate")
	server.setHBA(t, gatewayLine, "hostssl all all 127.0.0.2/32 scram-sha-256")
	old := first.Clone()
	old.MaxVersion = tls.VersionTLS12
	require.NoError(t, server.tryLogin(t, with(old)))

	second := server.installCertificate(t)
	require.NoError(t, server.configure(append(settings, "ssl_min_protocol_version = 'TLSv1.3'")...))
	server.reload(t)
	eventually(t, "the new certificate is served", func() bool { return server.tryLogin(t, with(second)) == nil })
	requireStatus(t, server.tryLogin(t, with(first)), codes.Unavailable, "certificate")
	old.RootCAs = second.RootCAs
	// The gateway may have met the new files while it was still on the reload before this one.
	eventually(t, "the new setting is in force", func() bool { return server.tryLogin(t, with(old)) != nil })
	requireStatus(t, server.tryLogin(t, with(old)), codes.Unavailable, "protocol version")

	require.NoError(t, server.write("data/server.key", "spoilt"))
	server.reload(t)
	server.awaitLog(t, "not fully reloaded")
	require.NoError(t, server.tryLogin(t, with(second)))
	require.Equal(t, "1", established.text("SELECT 1"))
}

func TestTLSNeverFallsBackToPlaintext(t *testing.T) {
	t.Parallel()
	server := startCluster(t)
	require.NoError(t, server.configure(server.tlsURI()))
	server.reload(t)
	server.awaitLog(t, "grpc+tls needs a certificate")
	require.False(t, server.acceptsFlight())
}

func TestPlaintextBeyondLoopbackIsWarnedOf(t *testing.T) {
	t.Parallel()
	const warning = "takes passwords and data in plaintext"
	require.NotContains(t, shared.log(), warning)
	server := newCluster(t)
	require.NoError(t, server.start(fmt.Sprintf("arrow_flight_sql.uri = 'grpc://0.0.0.0:%d'", server.flightPort)))
	server.awaitLog(t, fmt.Sprintf("WARNING:  arrow_flight_sql: grpc://0.0.0.0:%d %s", server.flightPort, warning))
}
