package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/url"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

const flightTLSScheme = "grpc+tls"

// SocketBufferBytes is how much every Go client reads from its socket at a time.
const SocketBufferBytes = 256 << 10

// flightTuning is all that sets our Flight client apart from arrow-go's defaults.
func flightTuning() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithInitialWindowSize(16 << 20),
		grpc.WithInitialConnWindowSize(16 << 20),
		grpc.WithReadBufferSize(SocketBufferBytes),
		grpc.WithWriteBufferSize(SocketBufferBytes),
	}
}

// FlightSession is a Flight SQL client that has logged in.
type FlightSession struct {
	*flightsql.Client
	headers metadata.MD
}

// Context adds the session's token and database to a call.
func (s *FlightSession) Context(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, s.headers)
}

// Flight logs in with a Basic handshake. It leaves ReadOnly to the caller, as that takes a statement.
func (t Target) Flight(ctx context.Context) (*FlightSession, error) {
	config, err := t.Config()
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(t.Server.Flight)
	if err != nil || address.Port() == "" {
		return nil, errFlightAddress
	}
	transport, err := flightTransport(address, config.TLSConfig)
	if err != nil {
		return nil, err
	}
	options := append(flightTuning(), grpc.WithTransportCredentials(transport), grpc.WithNoProxy())
	client, err := flightsql.NewClientCtx(ctx, "passthrough:///"+address.Host, nil, nil, options...)
	if err != nil {
		return nil, err
	}
	ctx = metadata.AppendToOutgoingContext(ctx, "x-flight-sql-database", cmp.Or(config.Database, config.User))
	if ctx, err = client.Client.AuthenticateBasicToken(ctx, config.User, config.Password); err != nil {
		return nil, errors.Join(fmt.Errorf("log in to Flight SQL at %s: %w", address.Host, err), client.Close())
	}
	headers, _ := metadata.FromOutgoingContext(ctx)
	return &FlightSession{Client: client, headers: headers}, nil
}

var errFlightAddress = errors.New("the Flight address must look like grpc://host:port or grpc+tls://host:port")

// flightTransport trusts the adapter as far as sslmode trusts PostgreSQL, whose certificate it shares.
func flightTransport(address *url.URL, postgres *tls.Config) (credentials.TransportCredentials, error) {
	switch address.Scheme {
	case "grpc", "grpc+tcp":
		return insecure.NewCredentials(), nil
	case flightTLSScheme:
		config := &tls.Config{}
		if postgres != nil {
			config = postgres.Clone()
		}
		config.ServerName, config.NextProtos = address.Hostname(), nil
		return credentials.NewTLS(config), nil
	}
	return nil, errFlightAddress
}
