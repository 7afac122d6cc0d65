// Package link simulates a network with a relay between client and server. It
// delays and paces the bytes of TCP connections. It loses none, and has no slow start.
package link

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"flightbench/harness/internal/protocol"
)

const (
	// A piece takes about this long on the wire, within these sizes.
	pieceTime     = 500 * time.Microsecond
	smallestPiece = 1500
	largestPiece  = 64 << 10
	// bufferTime is how far the relay reads ahead of the wire, as a router's queue
	// would. It also keeps the wire busy while the relay waits for a CPU.
	bufferTime = 10 * time.Millisecond
)

// A wire is one direction of the link. All connections share its rate.
type wire struct {
	bytesPerSecond float64
	mutex          sync.Mutex
	free           time.Time
}

// reserve queues some bytes, and returns when the last of them will have left.
func (w *wire) reserve(bytes int) time.Time {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if now := time.Now(); w.free.Before(now) {
		w.free = now
	}
	w.free = w.free.Add(time.Duration(float64(bytes) / w.bytesPerSecond * float64(time.Second)))
	return w.free
}

type link struct {
	up, down  wire
	roundTrip time.Duration
	// delay is each way's share of the round trip, less what the relay itself takes.
	delay      atomic.Int64
	carried    atomic.Int64
	pieceBytes int
	buffers    sync.Pool
}

func newLink(quality protocol.LinkQuality) *link {
	l := &link{roundTrip: time.Duration(quality.RoundTripSeconds * float64(time.Second))}
	l.up.bytesPerSecond, l.down.bytesPerSecond = quality.BitsPerSecond/8, quality.BitsPerSecond/8
	l.pieceBytes = min(max(int(quality.BitsPerSecond/8*pieceTime.Seconds()), smallestPiece), largestPiece)
	l.buffers.New = func() any { return &piece{buffer: make([]byte, l.pieceBytes)} }
	l.delay.Store(int64(l.roundTrip / 2))
	return l
}

// Relay runs a link until it fails. Its Echo answers last, when all else is ready.
func Relay(request protocol.Relay) error {
	l := newLink(request.LinkQuality)
	failures := make(chan error, len(request.Routes)+4)
	listen := func(address string, serve func(net.Listener) error) (string, error) {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return "", err
		}
		go func() { failures <- serve(listener) }()
		return listener.Addr().String(), nil
	}
	route := func(address, target string) (string, error) {
		return listen(address, func(listener net.Listener) error { return l.serve(listener, target) })
	}
	const anyPort = "127.0.0.1:0"
	counters := func() protocol.Counters { return protocol.Counters{LinkBytes: l.carried.Load()} }
	_, counterErr := listen(request.Counter, func(listener net.Listener) error {
		return protocol.ServeCounters(listener, counters)
	})
	echo, echoErr := listen(anyPort, serveEcho)
	trial, trialErr := route(anyPort, echo)
	if err := errors.Join(counterErr, echoErr, trialErr); err != nil {
		return err
	}
	if err := l.trim(trial); err != nil {
		return err
	}
	for _, r := range append(request.Routes, protocol.Route{Listen: request.Echo, Target: echo}) {
		if _, err := route(r.Listen, r.Target); err != nil {
			return err
		}
	}
	return <-failures
}

// trim takes the time of the relay's own system calls off the delay.
func (l *link) trim(echo string) error {
	conn, err := net.Dial("tcp", echo)
	if err != nil {
		return err
	}
	defer conn.Close()
	measured, err := roundTrip(conn, l.roundTrip)
	// A larger overhead comes from a busy machine, which may be idle again by the first sample.
	const mostOverhead = 500 * time.Microsecond
	l.delay.Store(int64(max(l.roundTrip-min(measured-l.roundTrip, mostOverhead), 0) / 2))
	return err
}

func (l *link) serve(listener net.Listener, target string) error {
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		go l.join(client.(*net.TCPConn), target)
	}
}

// join leaves it to the two ends to report a broken connection.
func (l *link) join(client *net.TCPConn, target string) {
	defer client.Close()
	time.Sleep(l.roundTrip) // TCP's handshake
	dialled, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	server := dialled.(*net.TCPConn)
	defer server.Close()
	var ways sync.WaitGroup
	ways.Go(func() { l.carry(&l.up, client, server) })
	l.carry(&l.down, server, client)
	ways.Wait()
}

type piece struct {
	buffer []byte
	length int
	due    time.Time
}

// carry moves one direction of a connection until it ends.
func (l *link) carry(w *wire, from, to *net.TCPConn) {
	// Left to grow, this buffer would take megabytes at once, and hide the link's speed from the sender.
	_ = from.SetReadBuffer(4 * largestPiece)
	inFlight := w.bytesPerSecond * (l.roundTrip/2 + bufferTime).Seconds()
	// Small messages each take a piece, hence the spare places.
	queue := make(chan *piece, int(inFlight)/l.pieceBytes+256)
	go l.take(w, from, queue)
	err := l.deliver(queue, to)
	if err == nil {
		err = to.CloseWrite()
	}
	if err != nil {
		from.Close()
		to.Close()
		for range queue { // until take has seen the end
		}
	}
}

func (l *link) take(w *wire, from *net.TCPConn, queue chan<- *piece) {
	defer close(queue)
	for {
		p := l.buffers.Get().(*piece)
		p.length, _ = from.Read(p.buffer)
		if p.length == 0 {
			return
		}
		l.carried.Add(int64(p.length))
		sent := w.reserve(p.length)
		p.due = sent.Add(time.Duration(l.delay.Load()))
		queue <- p
		if backlog := time.Until(sent); backlog > bufferTime {
			time.Sleep(backlog - bufferTime*3/4)
		}
	}
}

func (l *link) deliver(queue <-chan *piece, to *net.TCPConn) error {
	clock, err := NewClock()
	if err != nil {
		return err
	}
	defer clock.Close()
	for p := range queue {
		if err := clock.SleepUntil(p.due); err != nil {
			return err
		}
		if _, err := to.Write(p.buffer[:p.length]); err != nil {
			return err
		}
		l.buffers.Put(p)
	}
	return nil
}
