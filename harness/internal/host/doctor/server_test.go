package doctor

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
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
		got := checkFlight(t.Context(), test.scheme+"://"+server.Listener.Addr().String(), config)
		if !strings.Contains(got.text+got.fix, test.want) || logins.Load() != test.logins {
			t.Errorf("%+v: got %+v after %d logins", test, got, logins.Load())
		}
		server.Close()
	}
}
