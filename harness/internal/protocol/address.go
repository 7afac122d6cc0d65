package protocol

import (
	"errors"
	"net/url"
	"strings"
)

// Parameters reads the parameters of a PostgreSQL URL as libpq does: a plus sign is itself, not a space, and of a
// repeated parameter the last value counts.
func Parameters(address *url.URL) (url.Values, error) {
	parameters, err := url.ParseQuery(strings.ReplaceAll(address.RawQuery, "+", "%2B"))
	if err != nil {
		// The parser's own error could quote a password.
		return nil, errors.New("the parameters of the server's address must be percent-encoded")
	}
	for name, values := range parameters {
		parameters[name] = values[len(values)-1:]
	}
	return parameters, nil
}

// SetParameters replaces the parameters of a PostgreSQL URL.
func SetParameters(address *url.URL, parameters url.Values) {
	address.RawQuery = strings.ReplaceAll(parameters.Encode(), "+", "%20")
}

// FlightAddress returns the parsed Flight address. Its error does not repeat the address.
func (s Server) FlightAddress() (*url.URL, error) {
	address, err := url.Parse(s.Flight)
	if err != nil || address.Scheme != "grpc" && !s.FlightUsesTLS() || address.Port() == "" || address.User != nil {
		return nil, errors.New("the Flight address must look like grpc://host:15432 or grpc+tls://host:15432")
	}
	return address, nil
}
