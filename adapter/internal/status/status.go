// Package status answers the extension's views. The module's status.c is the other side.
package status

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/metrics"
	"time"

	"flightbench/adapter/internal/auth"
	"flightbench/adapter/internal/session"
)

// socket is in the data directory, so only PostgreSQL's own user can reach it.
const socket = "pg_stat_tmp/arrow_flight_sql.socket"

// retryDelay is how long to wait after a failure to accept, such as a shortage of file descriptors.
const retryDelay = 100 * time.Millisecond

// gateway has the columns of arrow_flight_sql_gateway that the supervisor does not know.
type gateway struct {
	PID         int       `json:"pid"`
	UpSince     time.Time `json:"up_since"`
	MemoryBytes uint64    `json:"memory_bytes"`
	auth.Totals
}

// Serve answers in the background until the listener is closed.
func Serve(sessions *auth.Manager) (net.Listener, error) {
	_ = os.Remove(socket) // a gateway that was killed leaves it behind
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socket)
	if err != nil {
		return nil, err
	}
	go acceptAll(listener, sessions, time.Now())
	return listener, nil
}

func acceptAll(listener net.Listener, sessions *auth.Manager, upSince time.Time) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			go answer(conn, sessions, upSince)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(retryDelay)
		}
	}
}

func answer(conn net.Conn, sessions *auth.Manager, upSince time.Time) {
	defer func() { _ = conn.Close() }()
	out := bufio.NewWriter(conn)
	totals, statuses := sessions.Status()
	writeLine(out, 0, gateway{os.Getpid(), upSince, memoryBytes(), totals})
	for _, status := range statuses {
		writeLine(out, status.PID, status)
	}
	_ = out.Flush() // the query may have been cancelled
}

func writeLine[T gateway | session.Status](out *bufio.Writer, pid int, details T) {
	encoded, _ := json.Marshal(details) // neither type can fail
	fmt.Fprintf(out, "%d %s\n", pid, encoded)
}

// memoryBytes is what arrow_flight_sql.memory_limit is compared with.
func memoryBytes() uint64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
