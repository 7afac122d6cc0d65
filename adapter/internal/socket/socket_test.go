package socket

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func wrappedPair(t *testing.T) (near, far net.Conn) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	near, err = new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	far, err = listener.Accept()
	require.NoError(t, err)
	near, nearErr := Wrap(near)
	far, farErr := Wrap(far)
	require.NoError(t, errors.Join(nearErr, farErr))
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func TestMoreThanTheSocketHoldsArrivesWhole(t *testing.T) {
	near, far := wrappedPair(t)
	sent, written := bytes.Repeat([]byte("0123456"), 3<<20), make(chan error, 1)
	go func() {
		_, err := near.Write(sent)
		written <- errors.Join(err, near.Close())
	}()
	received, err := io.ReadAll(far)
	require.NoError(t, errors.Join(err, <-written))
	require.True(t, bytes.Equal(sent, received))
}

// A datagram socket keeps each system call's data apart.
func TestWriteBothMakesOneSystemCall(t *testing.T) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
	require.NoError(t, err)
	near, far := os.NewFile(uintptr(ends[0]), "near"), os.NewFile(uintptr(ends[1]), "far")
	plain, err := net.FileConn(near)
	require.NoError(t, err)
	defer func() { _, _, _ = plain.Close(), near.Close(), far.Close() }()
	wrapped, err := Wrap(plain)
	require.NoError(t, err)

	for _, tail := range []string{"", " and tail"} {
		require.NoError(t, WriteBoth(wrapped, []byte("head"), []byte(tail)))
		packet := make([]byte, 100)
		count, err := far.Read(packet)
		require.NoError(t, err)
		require.Equal(t, "head"+tail, string(packet[:count]))
	}
}

func TestDeadlinesAndClosingEndAWait(t *testing.T) {
	near, far := wrappedPair(t)
	require.NoError(t, near.SetReadDeadline(time.Now().Add(time.Millisecond)))
	_, err := near.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)

	time.AfterFunc(time.Millisecond, func() { _ = far.Close() })
	_, err = far.Read(make([]byte, 1))
	require.ErrorIs(t, err, net.ErrClosed)
	_, err = near.Write(make([]byte, 20<<20))
	require.Error(t, err)
}
