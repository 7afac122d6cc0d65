package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/auth"
	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
)

const (
	authorizationHeader = "authorization"
	databaseHeader      = "x-flight-sql-database"
	// databaseProperty is the header that JDBC sends for ?database= in a URL.
	databaseProperty = "database"
	defaultDatabase  = "postgres"
)

var errNoCredentials = status.Error(codes.Unauthenticated,
	"send a user name and password in an \"authorization: Basic\" header, or the Bearer token from a handshake")

// caller is whom a call is from.
type caller struct {
	*session.Session
	// sendsPassword marks a client that never shook hands, such as arrow-go's database/sql driver.
	sendsPassword bool
	// upload is set for a DoPut.
	upload   session.Upload
	sessions *auth.Manager
}

// owner finds the session that holds a ticket, handle, transaction or savepoint.
func (c caller) owner(id session.ID, what string) (*session.Session, error) {
	if found := c.sessions.Owner(c.Session, id); found != nil {
		return found, nil
	}
	return nil, sqlstate.Unknown(what)
}

// lastHeader is empty if the call has no such header.
func lastHeader(ctx context.Context, name string) string {
	if values := metadata.ValueFromIncomingContext(ctx, name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// presented is what a call's headers claim.
type presented struct {
	token    string
	basic    *backend.Credentials
	database string
}

func readHeaders(ctx context.Context) (presented, error) {
	claim := presented{database: cmp.Or(lastHeader(ctx, databaseHeader), lastHeader(ctx, databaseProperty))}
	for _, header := range metadata.ValueFromIncomingContext(ctx, authorizationHeader) {
		switch scheme, value, _ := strings.Cut(header, " "); strings.ToLower(scheme) {
		case "bearer":
			claim.token = strings.TrimSpace(value)
		case "basic":
			decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(value, " ="))
			user, password, found := strings.Cut(string(decoded), ":")
			if err != nil || !found {
				return presented{}, status.Error(codes.Unauthenticated, "the Basic header is not base64 of user:password")
			}
			database := cmp.Or(claim.database, defaultDatabase)
			claim.basic = &backend.Credentials{User: user, Password: password, Database: database}
		}
	}
	return claim, nil
}

// authenticate keeps the connection from sending much until it knows the caller.
func (s *Server) authenticate(stream grpc.ServerStream, isHandshake bool) (caller, error) {
	conn := connectionOf(stream.Context())
	defer conn.gate.hold()()
	from, err := s.identify(stream, isHandshake)
	from.sessions = s.sessions
	if err == nil {
		conn.gate.openForGood()
		conn.leaveStrangers()
	}
	return from, err
}

// identify finds or opens the caller's session from the headers alone.
func (s *Server) identify(stream grpc.ServerStream, isHandshake bool) (caller, error) {
	ctx := stream.Context()
	from := connectionOf(ctx).peer
	claim, err := readHeaders(ctx)
	switch {
	case err != nil:
		return caller{}, err
	case claim.token != "" && (!isHandshake || claim.basic == nil):
		found, err := s.sessions.ByToken(from, claim.token)
		if err == nil && !slices.Contains([]string{"", found.Login().Database, found.Database()}, claim.database) {
			err = status.Errorf(codes.InvalidArgument,
				"the session is in database %q, not %q: send %s with the handshake, or set the catalog option",
				found.Database(), claim.database, databaseHeader)
		}
		return caller{Session: found}, err
	case claim.basic == nil:
		return caller{}, errNoCredentials
	}

	ctx, cancel := context.WithTimeout(ctx, s.config.Load().AuthenticationTimeout.Duration())
	defer cancel()
	login := backend.Login{Credentials: *claim.basic, Settings: clientSettings(ctx)}
	if !isHandshake {
		found, err := s.sessions.ByPassword(ctx, from, login)
		return caller{Session: found, sendsPassword: true}, err
	}
	opened, token, err := s.sessions.Handshake(ctx, from, login)
	if err != nil {
		return caller{}, err
	}
	if err := stream.SendHeader(metadata.Pairs(authorizationHeader, "Bearer "+token)); err != nil {
		opened.End(session.ErrClosed)
		return caller{}, err
	}
	return caller{Session: opened}, nil
}
