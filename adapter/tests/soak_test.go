//go:build integration && linux

package tests

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var soakTransfers = flag.Int("soak", 300, "how many transfers the soak test must see committed")

const (
	accounts = 6
	// Every transfer writes a row of the ledger and changes two balances, which must always agree.
	bankSchema = `
		CREATE TABLE account AS SELECT generate_series(0, 5) id, 0 balance;
		CREATE TABLE ledger (id text PRIMARY KEY, source int, target int);
		CREATE FUNCTION book(int, int) RETURNS int LANGUAGE sql AS
			'UPDATE account SET balance = balance + $2 WHERE id = $1 RETURNING balance'`
	unbalanced = `
		SELECT count(*) FROM account a WHERE balance <>
			(SELECT count(*) FILTER (WHERE target = a.id) - count(*) FILTER (WHERE source = a.id) FROM ledger)`
)

// teller makes transfers by random kinds of call, and cuts its own connection at random.
type teller struct {
	t      *testing.T
	server *cluster
	random *rand.Rand
	socket atomic.Pointer[net.Conn]
	// session is nil until the teller has logged in.
	session *client
	// committed were acknowledged, and refused were never sent a commit.
	committed, refused []string
}

func (w *teller) logIn() error {
	session := w.server.dial(w.t, login{
		onDial: func(socket net.Conn) { w.socket.Store(&socket) },
		options: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{
				BaseDelay: 10 * time.Millisecond,
				MaxDelay:  10 * time.Millisecond,
			}, MinConnectTimeout: waitLimit,
		})},
	})
	if err := session.logIn(); err != nil {
		_ = session.Close()
		return err
	}
	w.session = session
	return nil
}

// call sends one statement in one of the ways that drivers do.
func (w *teller) call(sql string) error {
	session := w.session
	ctx, hangUp := context.WithCancel(session.ctx)
	defer hangUp()
	switch w.random.IntN(40) {
	case 0:
		_ = (*w.socket.Load()).Close()
	case 1:
		socket := *w.socket.Load()
		time.AfterFunc(time.Duration(w.random.IntN(2000))*time.Microsecond, func() { _ = socket.Close() })
	case 2:
		time.AfterFunc(time.Duration(w.random.IntN(2000))*time.Microsecond, hangUp)
	}
	if w.random.IntN(3) == 0 {
		_, err := session.ExecuteUpdate(ctx, sql)
		return err
	}
	info, err := session.Execute(ctx, sql)
	if err == nil && w.random.IntN(2) == 0 {
		// The acknowledgement is what counts. Drivers may drop what the fetch says.
		if reader, err := session.DoGet(ctx, info.Endpoint[0].Ticket); err == nil {
			reader.Next()
		}
	}
	return err
}

func (w *teller) booking(account, amount int) string {
	return fmt.Sprintf([]string{
		"UPDATE account SET balance = balance + %[2]d WHERE id = %[1]d RETURNING balance",
		"SELECT book(%d, %d)",
		// This one is acknowledged before it writes.
		"SELECT repeat('x', 200000), CASE i WHEN 3 THEN book(%d, %d) END FROM generate_series(1, 3) i",
	}[w.random.IntN(3)], account, amount)
}

func (w *teller) transfer(id string) error {
	// Locking the lower account first keeps transfers from deadlocking.
	source := w.random.IntN(accounts - 1)
	target := source + 1 + w.random.IntN(accounts-1-source)
	for _, sql := range []string{
		"ROLLBACK", "BEGIN", w.booking(source, -1), "SELECT repeat('x', 200000) FROM generate_series(1, 8)",
		w.booking(target, 1), fmt.Sprintf("INSERT INTO ledger VALUES ('%s', %d, %d)", id, source, target),
	} {
		if err := w.call(sql); err != nil {
			w.refused = append(w.refused, id)
			return err
		}
	}
	if err := w.call("COMMIT"); err != nil {
		return err
	}
	w.committed = append(w.committed, id)
	return nil
}

func (w *teller) work(name int, total *atomic.Int64, done func() bool) {
	for attempt := 0; !done(); attempt++ {
		if w.session == nil && w.logIn() != nil {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		switch err := w.transfer(fmt.Sprint(name, "-", attempt)); status.Code(err) {
		case codes.OK:
			total.Add(1)
		case codes.Unauthenticated:
			_ = w.session.Close()
			w.session = nil
		case codes.Unavailable:
			time.Sleep(20 * time.Millisecond)
		case codes.Canceled, codes.FailedPrecondition:
		default:
			assert.NoError(w.t, err)
		}
	}
	if w.session != nil {
		_ = w.session.Close()
	}
}

func TestTransfersSurviveRandomCallsDisconnectsAndGatewayKills(t *testing.T) {
	t.Parallel()
	server := trustingCluster(t)
	admin := server.admin(t, "postgres")
	admin.exec(bankSchema)

	var total atomic.Int64
	var working sync.WaitGroup
	ctx, finish := context.WithCancel(t.Context())
	defer working.Wait()
	defer finish()
	tellers := make([]*teller, 4)
	for i := range tellers {
		tellers[i] = &teller{t: t, server: server, random: rand.New(rand.NewPCG(uint64(i), 0))}
		working.Go(func() { tellers[i].work(i, &total, func() bool { return ctx.Err() != nil }) })
	}
	const transfersBetweenKills = 100
	for goal := transfersBetweenKills; ; goal += transfersBetweenKills {
		eventually(t, "more transfers are committed", func() bool { return total.Load() >= int64(goal) })
		require.Equal(t, "0", admin.text(unbalanced))
		if goal >= *soakTransfers {
			break
		}
		require.NoError(t, syscall.Kill(server.gatewayPID(t), syscall.SIGKILL))
		server.harmedOnPurpose = true
	}
	finish()
	working.Wait()

	admin.await(t, flightBackends("true"), "0")
	require.Equal(t, "0", admin.text(unbalanced))
	stored := strings.Fields(admin.text("SELECT id FROM ledger"))
	for _, teller := range tellers {
		require.NotEmpty(t, teller.refused)
		require.Subset(t, stored, teller.committed)
		for _, id := range teller.refused {
			require.NotContains(t, stored, id)
		}
	}
	require.NotRegexp(t, "panicked|DATA RACE|reinitializing", server.log())
}
