package status

import (
	"io"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"flightbench/adapter/internal/auth"
)

// flakyListener fails for each nil among its connections, and is closed after the last.
type flakyListener struct {
	net.Listener
	conns []net.Conn
}

func (l *flakyListener) Accept() (net.Conn, error) {
	if len(l.conns) == 0 {
		return nil, net.ErrClosed
	}
	conn := l.conns[0]
	l.conns = l.conns[1:]
	if conn == nil {
		return nil, syscall.EMFILE
	}
	return conn, nil
}

func TestTheSocketOutlivesAShortageOfDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		view, gateway := net.Pipe()
		acceptAll(&flakyListener{conns: []net.Conn{nil, nil, gateway}}, auth.NewManager(), time.Now())
		require.NoError(t, view.SetDeadline(time.Now().Add(time.Minute)))
		lines, err := io.ReadAll(view)
		require.NoError(t, err)
		require.Contains(t, string(lines), `"sessions":0`)
	})
}
