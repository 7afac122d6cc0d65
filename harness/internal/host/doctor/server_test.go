package doctor

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/protocol"
)

// The end-to-end tests log in to the real adapter. This stand-in adds the ports that speak TLS.
func TestTheFlightSchemeMustSuitThePort(t *testing.T) {
	for _, test := range []struct {
		encrypted              bool
		scheme, password, want string
		logins                 int32
	}{
		{false, "grpc", "right", "accepts the login", 1},
		{true, "grpc+tls", "right", "accepts the login", 1},
		{true, "grpc+tls", "wrong", "password authentication failed", 1},
		{true, "grpc", "right", "use -flight=grpc+tls://127.0.0.1:", 0},
		{false, "grpc+tls", "right", "use -flight=grpc://127.0.0.1:", 0},
	} {
		var logins atomic.Int32
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			logins.Add(1)
			w.Header().Set("Grpc-Status", "0")
			if _, password, _ := r.BasicAuth(); password != "right" {
				w.Header().Set("Grpc-Status", "16")
				w.Header().Set("Grpc-Message", "password%20authentication%20failed")
			}
		}))
		server.EnableHTTP2 = test.encrypted
		if test.encrypted {
			server.StartTLS()
		} else {
			server.Config.Protocols = new(http.Protocols)
			server.Config.Protocols.SetUnencryptedHTTP2(true)
			server.Start()
		}
		config := &pgconn.Config{User: "me", Password: test.password, TLSConfig: &tls.Config{InsecureSkipVerify: true}}
		flight := test.scheme + "://" + server.Listener.Addr().String()
		got := checkFlight(t.Context(), protocol.Server{Flight: flight}, config)
		if !strings.Contains(got.text+got.fix, test.want) || logins.Load() != test.logins {
			t.Errorf("%+v: got %+v after %d logins", test, got, logins.Load())
		}
		server.Close()
	}
}

func TestThePasswordGoesOnlyToAnAdapterThatARunWouldTrust(t *testing.T) {
	var logins atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { logins.Add(1) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	stranger, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	require.NoError(t, err)

	address, root := server.Listener.Addr().String(), filepath.Join(t.TempDir(), "root.crt")
	// The first root leaves the count of logins at 0, and the second raises it to 1.
	for want, certificate := range [][]byte{stranger, server.Certificate().Raw} {
		require.NoError(t, os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o644))
		checkServer(t.Context(), protocol.Server{
			URL: "postgres://me:secret@" + address + "/db?sslrootcert=" + root, Flight: "grpc+tls://" + address,
		})
		require.EqualValues(t, want, logins.Load())
	}
}
