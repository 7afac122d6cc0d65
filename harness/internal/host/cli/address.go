package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"flightbench/harness/internal/protocol"
)

// externalServer completes an address as libpq would, from PG* variables and
// ~/.pgpass: the clients see neither. No error repeats the address.
func externalServer(server, flight string) (protocol.Server, error) {
	if server == "" {
		if flight != "" {
			return protocol.Server{}, errors.New("-flight needs -server, the same PostgreSQL's ordinary address")
		}
		return protocol.Server{}, nil
	}
	address, err := url.Parse(server)
	if err != nil || address.Scheme != "postgres" && address.Scheme != "postgresql" || address.Hostname() == "" {
		return protocol.Server{}, errors.New("-server is not like postgres://user@host:5432/database " +
			"(percent-encode special characters)")
	}
	config, err := pgconn.ParseConfig(server)
	if err != nil {
		cause := cmp.Or(errors.Unwrap(err), errors.New("it is not a valid address"))
		return protocol.Server{}, fmt.Errorf("-server: %w", cause)
	}
	address.User = url.User(config.User)
	if config.Password != "" {
		address.User = url.UserPassword(config.User, config.Password)
	}
	address.Path, address.RawPath = "/"+cmp.Or(config.Database, config.User), ""
	if address.Port() == "" {
		address.Host += ":" + strconv.Itoa(int(config.Port))
	}
	if err := addTLSVariables(address); err != nil {
		return protocol.Server{}, fmt.Errorf("-server: %w", err)
	}
	external := protocol.Server{URL: address.String(), Flight: flight}
	if _, err := external.FlightAddress(); flight != "" && err != nil {
		return protocol.Server{}, fmt.Errorf("-flight: %w", err)
	}
	return external, nil
}

// addTLSVariables copies PGSSLMODE and its like into an address that lacks their parameters.
func addTLSVariables(address *url.URL) error {
	parameters, err := protocol.Parameters(address)
	if err != nil {
		return err
	}
	for _, name := range []string{"sslmode", "sslrootcert", "sslcert", "sslkey"} {
		if value := os.Getenv("PG" + strings.ToUpper(name)); value != "" && !parameters.Has(name) {
			parameters.Set(name, value)
		}
	}
	protocol.SetParameters(address, parameters)
	return nil
}
