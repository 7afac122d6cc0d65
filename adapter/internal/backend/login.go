package backend

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"flightbench/adapter/internal/sqlstate"
)

// clientOption tells the module who the real client is. The module answers under the same name.
const clientOption = "arrow_flight_sql.client"

// largestLoginMessage guards against the error for a failed fork, whose text stands where a length should.
const largestLoginMessage = 1 << 20

// startup is a connection's login. It is not left to pgconn, which prepares a password for SCRAM
// by other rules than PostgreSQL's, and so cannot log in with some.
type startup struct {
	credentials Credentials
	frontend    *pgproto3.Frontend
	scram       *scram.ClientConversation

	// checked is set once the module has confirmed its check of pg_hba.conf.
	checked   bool
	settings  Settings
	cancelKey pgproto3.CancelRequest
}

// logIn returns the socket, ready for a query.
func logIn(ctx context.Context, target Target, login Login) (net.Conn, *startup, error) {
	address := login.Origin.Address
	parameters := map[string]string{
		"user":     login.User,
		"database": login.Database,
		clientOption: fmt.Sprintf("%s %s %d %t%s", target.Secret,
			address.Addr().Unmap().WithZone(""), address.Port(), login.Origin.TLS, login.Origin.Certificate.Option()),
		"application_name": "arrow_flight_sql",
		"client_encoding":  "UTF8",
		// Without this, a query that sends nothing would outlive a dead gateway.
		"client_connection_check_interval": "250ms",
	}
	for _, setting := range login.Settings {
		parameters[setting.Name] = setting.Value
	}
	// In a start-up packet a NUL would end the value and begin another parameter.
	values := login.Password + strings.Join(slices.Collect(maps.Values(parameters)), "")
	if login.User == "" || strings.ContainsRune(values, 0) {
		return nil, nil, sqlstate.Errorf(sqlstate.InvalidAuthorization,
			"the user name is empty, or the login contains a NUL byte")
	}
	attempt := &startup{credentials: login.Credentials}
	socket, err := target.start(ctx, parameters, attempt.converse)
	if err != nil && sqlstate.Of(err) == "" {
		err = sqlstate.Errorf(sqlstate.ConnectionFailure, "the gateway could not log in to PostgreSQL: %v", err)
	}
	return socket, attempt, err
}

// start connects, queues a start-up packet, and lets converse go on from there until ctx ends.
func (t Target) start(
	ctx context.Context,
	options map[string]string,
	converse func(*pgproto3.Frontend) error,
) (net.Conn, error) {
	socket, err := t.Postmaster.Dial(ctx)
	if err != nil {
		return nil, err
	}
	disarm := context.AfterFunc(ctx, func() { _ = socket.Close() })
	frontend := pgproto3.NewFrontend(socket, socket)
	frontend.SetMaxBodyLen(largestLoginMessage)
	frontend.Send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: options})
	err = converse(frontend)
	if !disarm() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return socket, nil
}

// receive sends what is queued, and returns the next message or the server's error.
func receive(frontend *pgproto3.Frontend) (pgproto3.BackendMessage, error) {
	// If this fails, reading finds the server's last words, which say more.
	_ = frontend.Flush()
	message, err := frontend.Receive()
	if refusal, refused := message.(*pgproto3.ErrorResponse); refused {
		return nil, pgconn.ErrorResponseToPgError(refusal)
	}
	return message, err
}

func (s *startup) converse(frontend *pgproto3.Frontend) error {
	s.frontend = frontend
	for {
		message, err := receive(frontend)
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case pgproto3.AuthenticationResponseMessage:
			if err := s.authenticate(message); err != nil {
				return err
			}
		case *pgproto3.ParameterStatus:
			s.checked = s.checked || message.Name == clientOption
			s.settings.update(message.Name, message.Value)
		case *pgproto3.BackendKeyData:
			s.cancelKey = pgproto3.CancelRequest{ProcessID: message.ProcessID, SecretKey: message.SecretKey}
		case *pgproto3.ReadyForQuery:
			if !s.checked {
				return errors.New("the server did not check the client against pg_hba.conf")
			}
			return nil
		}
	}
}

func (s *startup) authenticate(request pgproto3.AuthenticationResponseMessage) error {
	switch request := request.(type) {
	case *pgproto3.AuthenticationOk:
		return nil
	case *pgproto3.AuthenticationCleartextPassword:
		s.frontend.Send(&pgproto3.PasswordMessage{Password: s.credentials.Password})
		return nil
	case *pgproto3.AuthenticationMD5Password:
		stored := md5.Sum([]byte(s.credentials.Password + s.credentials.User))
		s.frontend.Send(&pgproto3.PasswordMessage{Password: fmt.Sprintf("md5%x",
			md5.Sum(fmt.Appendf(nil, "%x%s", stored, request.Salt)))})
		return nil
	case *pgproto3.AuthenticationSASL:
		client, err := scram.SHA256.NewClientUnprepped("", saslPrep(s.credentials.Password), "")
		if err != nil {
			return err
		}
		// The number of iterations is for scram_iterations to say.
		s.scram = client.WithMinIterations(1).NewConversation()
		first, err := s.scram.Step("")
		s.frontend.Send(&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte(first)})
		return err
	case *pgproto3.AuthenticationSASLContinue:
		proof, err := s.scram.Step(string(request.Data))
		s.frontend.Send(&pgproto3.SASLResponse{Data: []byte(proof)})
		return err
	case *pgproto3.AuthenticationSASLFinal:
		_, err := s.scram.Step(string(request.Data))
		return err
	default:
		return errors.New("the gateway's line in pg_hba.conf asks for more than a password")
	}
}

// Probe reports why PostgreSQL would not take a connection, or nil. As with pg_isready, being asked
// for a password or refused by pg_hba.conf counts as being taken.
func (t Target) Probe(ctx context.Context) error {
	// Given the secret alone, the module ends the connection without a word in the log.
	socket, err := t.start(
		ctx,
		map[string]string{"user": "arrow_flight_sql", clientOption: t.Secret},
		func(frontend *pgproto3.Frontend) error {
			_, err := receive(frontend)
			if sqlstate.Of(err).Class() == sqlstate.InvalidAuthorization.Class() {
				return nil
			}
			return err
		},
	)
	if err != nil {
		return err
	}
	return socket.Close()
}
