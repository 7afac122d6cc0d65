package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"flightbench/harness/internal/protocol"
)

const loginTimeout = 10 * time.Second

// checkServer logs in to a running server from this machine, by each protocol that it has an address for.
func checkServer(ctx context.Context, server protocol.Server) []finding {
	config, err := parseServer(server)
	if err != nil {
		return []finding{{"-server is not a valid address", "write it like postgres://user@host:5432/database"}}
	}
	findings := []finding{checkPostgres(ctx, config)}
	if server.Flight != "" {
		findings = append(findings, checkFlight(ctx, server, config))
	}
	return findings
}

// parseServer chooses the sslmode as a run does.
func parseServer(server protocol.Server) (*pgconn.Config, error) {
	address, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	parameters, err := protocol.Parameters(address)
	if err != nil {
		return nil, err
	}
	parameters.Set("sslmode", server.SSLMode(parameters))
	protocol.SetParameters(address, parameters)
	return pgconn.ParseConfig(address.String())
}

func checkPostgres(ctx context.Context, config *pgconn.Config) finding {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "flightbench")
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		const fix = "check -server, and the password in PGPASSWORD or ~/.pgpass"
		return finding{"cannot log in to PostgreSQL: " + err.Error(), fix}
	}
	defer conn.Close(ctx)
	return finding{text: "PostgreSQL " + conn.ParameterStatus("server_version") + " accepts the login"}
}

func checkFlight(ctx context.Context, server protocol.Server, config *pgconn.Config) finding {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	address, err := server.FlightAddress()
	var conn net.Conn
	if err == nil {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address.Host)
	}
	if err != nil {
		const fix = "check -flight against the server's arrow_flight_sql.uri"
		return finding{"nothing answers at the Flight address: " + err.Error(), fix}
	}
	// This handshake only asks whether the port speaks TLS, and carries no password.
	handshake, stop := context.WithTimeout(ctx, loginTimeout/2)
	defer stop()
	unverified := &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}}
	speaksTLS := tls.Client(conn, unverified).HandshakeContext(handshake) == nil
	conn.Close()
	switch wantsTLS := server.FlightUsesTLS(); {
	case speaksTLS && !wantsTLS:
		return finding{"the Flight port speaks TLS, and grpc:// does not", "use -flight=grpc+tls://" + address.Host}
	case wantsTLS && !speaksTLS:
		fix := "use -flight=grpc://" + address.Host + ", or turn TLS on in arrow_flight_sql.uri"
		return finding{"the Flight port does not speak TLS, and grpc+tls:// does", fix}
	}
	if err := flightLogin(ctx, address, speaksTLS, config); err != nil {
		const fix = "check that -flight names the adapter's port, and that pg_hba.conf accepts this user's password"
		return finding{"cannot log in to Flight SQL: " + err.Error(), fix}
	}
	return finding{text: "Flight SQL accepts the login"}
}

// flightLogin makes Flight's Handshake call. It uses plain HTTP/2, so that the command need not link Arrow.
func flightLogin(ctx context.Context, flight *url.URL, encrypted bool, config *pgconn.Config) error {
	transport := &http.Transport{
		Protocols: new(http.Protocols), TLSClientConfig: protocol.FlightTLS(config.TLSConfig, flight.Hostname()),
	}
	defer transport.CloseIdleConnections()
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(true)
	address := url.URL{Scheme: "http", Host: flight.Host, Path: "/arrow.flight.protocol.FlightService/Handshake"}
	if encrypted {
		address.Scheme = "https"
	}
	emptyMessage := bytes.NewReader(make([]byte, 5)) // The five bytes say: not compressed, and a length of zero.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), emptyMessage)
	if err != nil {
		return err
	}
	request.SetBasicAuth(config.User, config.Password)
	request.Header.Set("Content-Type", "application/grpc")
	request.Header.Set("Te", "trailers")
	request.Header.Set("X-Flight-Sql-Database", cmp.Or(config.Database, config.User))
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	field := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	if field("Grpc-Status") != "0" {
		message, _ := url.PathUnescape(field("Grpc-Message")) // If the message is garbled, the status is shown.
		return fmt.Errorf("%q", cmp.Or(message, response.Status))
	}
	return nil
}
