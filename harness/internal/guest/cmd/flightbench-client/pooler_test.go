package main

import (
	"io"
	"net"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"flightbench/harness/internal/protocol"
)

// droppingOptions returns the server behind a proxy that drops the login's options, as PgBouncer can be told to.
// The end-to-end tests have the real PgBouncer.
func droppingOptions(t *testing.T, server protocol.Server) protocol.Server {
	address, err := url.Parse(server.URL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	target := address.Host
	forward := func(client net.Conn) {
		defer client.Close()
		message, _ := pgproto3.NewBackend(client, client).ReceiveStartupMessage()
		startup, isStartup := message.(*pgproto3.StartupMessage)
		upstream, err := net.Dial("tcp", target)
		if err != nil || !isStartup {
			return
		}
		delete(startup.Parameters, "options")
		encoded, _ := startup.Encode(nil)
		_, _ = upstream.Write(encoded)
		go func() {
			_, _ = io.Copy(upstream, client)
			upstream.Close()
		}()
		_, _ = io.Copy(client, upstream)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	address.Host = listener.Addr().String()
	return protocol.Server{URL: address.String()}
}

func TestOptionsAreReadBackBeforeTheQueryRuns(t *testing.T) {
	prepare(t, postgres, custom("CREATE SEQUENCE ticket", "SELECT 1"))
	shop := inDatabase(protocol.Database)
	pooled := droppingOptions(t, shop)
	untouched := prepare(t, shop, usersQuery("TABLE ticket")).Expected
	writing := usersQuery("SELECT nextval('ticket') > 0 AS ok")

	_, err := do(protocol.Job{Server: pooled, Prepare: &writing})
	wantError(t, err, "not read-only", "ALTER ROLE")

	execute(t, postgres, "ALTER DATABASE "+protocol.Database+" SET default_transaction_read_only = on")
	defer execute(t, postgres, "ALTER DATABASE "+protocol.Database+" RESET ALL")
	_, err = do(protocol.Job{Server: pooled, Prepare: &writing})
	wantError(t, err, "cannot execute nextval() in a read-only transaction")
	if got := prepare(t, pooled, usersQuery("TABLE ticket")).Expected; got != untouched {
		t.Error("the sequence has moved")
	}

	reading := usersQuery("SELECT 1")
	prepare(t, protocol.Server{URL: pooled.URL + "?options=-c%20work_mem%3D5120kB"}, reading) // the server has 5MB
	_, err = do(protocol.Job{Server: protocol.Server{URL: pooled.URL + "?options=-c%20work_mem%3D9MB"}, Prepare: &reading})
	wantError(t, err, "work_mem did not reach the server")
}
