package protocol

import (
	"cmp"
	"crypto/tls"
	"net/url"
	"strings"
)

// FlightUsesTLS reports whether the Flight address asks for TLS.
func (s Server) FlightUsesTLS() bool {
	return strings.HasPrefix(s.Flight, "grpc+tls:")
}

// SSLMode returns the sslmode of every connection to PostgreSQL, given the Parameters of the server's URL.
// It spells out what sslrootcert implies to libpq, because not every driver draws that conclusion.
func (s Server) SSLMode(parameters url.Values) string {
	// libpq's default, prefer, could make only the standard clients pay for TLS.
	likeFlight := "disable"
	if s.FlightUsesTLS() {
		likeFlight = "require"
	}
	switch mode, roots := cmp.Or(parameters.Get("sslmode"), likeFlight), parameters.Get("sslrootcert"); {
	case roots == "system":
		return "verify-full"
	case roots != "" && mode == "require":
		return "verify-ca"
	default:
		return mode
	}
}

// FlightTLS returns the TLS settings of every connection to the adapter on host. The adapter shares PostgreSQL's
// certificate, so it is trusted as far as PostgreSQL is. If postgres is nil, the certificate is verified in full.
func FlightTLS(postgres *tls.Config, host string) *tls.Config {
	config := cmp.Or(postgres.Clone(), new(tls.Config))
	config.ServerName, config.NextProtos = host, nil
	return config
}
