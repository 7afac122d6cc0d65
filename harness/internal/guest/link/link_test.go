package link

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"flightbench/harness/internal/protocol"
)

func listen(t *testing.T, serve func(net.Listener) error) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() { _ = serve(listener) }()
	return listener.Addr().String()
}

func through(t *testing.T, l *link, serve func(net.Listener) error) string {
	target := listen(t, serve)
	return listen(t, func(listener net.Listener) error { return l.serve(listener, target) })
}

func TestEveryByteArrivesAndIsCountedAfterAHalfClose(t *testing.T) {
	l := newLink(protocol.LinkQuality{RoundTripSeconds: 0.002, BitsPerSecond: 1e9})
	conn, err := net.Dial("tcp", through(t, l, func(listener net.Listener) error {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		defer conn.Close()
		all, _ := io.ReadAll(conn)
		_, err = conn.Write(all)
		return err
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	sent := make([]byte, 3<<20+1)
	rand.Read(sent)
	if _, err := conn.Write(sent); err != nil || conn.(*net.TCPConn).CloseWrite() != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); !bytes.Equal(got, sent) || l.carried.Load() != 2*int64(len(sent)) {
		t.Errorf("%d bytes came back, and %d were counted: %v", len(got), l.carried.Load(), err)
	}
}

// A busy machine can only make a link slower, so these are the bounds that always hold.
func TestALinkIsNeverFasterThanAskedAndConnectionsShareIt(t *testing.T) {
	asked := protocol.LinkQuality{RoundTripSeconds: 0.01, BitsPerSecond: 80e6}
	address := through(t, newLink(asked), serveEcho)
	measured, err := Measure(protocol.MeasureLink{Echo: address, Expected: asked})
	// The 2 MB that measure the rate take at least 0.2 seconds, and the round trip is then subtracted.
	transferSeconds := 16e6/measured.BitsPerSecond + measured.RoundTripSeconds
	if err != nil || measured.RoundTripSeconds < 0.01 || transferSeconds < 0.2 {
		t.Errorf("got %+v, %v", measured, err)
	}
	var readers sync.WaitGroup
	start := time.Now()
	for range 4 {
		readers.Go(func() {
			conn, err := net.Dial("tcp", address)
			if err == nil {
				defer conn.Close()
				_, err = fetch(conn, 500e3, 1)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if time.Since(start) < 200*time.Millisecond {
		t.Errorf("2 MB took %s at 10 MB/s", time.Since(start))
	}
}
