package compress

import (
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// mostUnsent is what the kernel may hold back. By default that is megabytes, which it takes at
	// any speed, so that a slow link would look fast.
	mostUnsent = 512 << 10
	// bufferedBytes is how much of a result the buffers on the way still take at once.
	bufferedBytes = 1 << 20
	// linkEvidence is how many further bytes it takes to judge a link.
	linkEvidence = 256 << 10
	// linkMemory is about how many of the latest bytes it is judged by.
	linkMemory = 16 << 20
)

// Link is what has been seen of one connection's speed.
type Link struct {
	// shortenQueue limits the kernel to mostUnsent. It is called only once the speed matters.
	shortenQueue func()

	mu           sync.Mutex
	bytes, nanos float64
}

// NewLink starts to watch a TCP connection.
func NewLink(conn net.Conn) *Link {
	return &Link{shortenQueue: sync.OnceFunc(func() {
		// If this fails, a slow link only shows later.
		if socket, err := conn.(*net.TCPConn).SyscallConn(); err == nil {
			_ = socket.Control(func(fd uintptr) {
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, mostUnsent)
			})
		}
	})}
}

// record takes how long it took to hand over a message, which is no time unless the link is behind,
// and how much of its result went before it.
func (l *Link) record(before, bytes int, took time.Duration) {
	if before < bufferedBytes {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := linkMemory / (linkMemory + float64(bytes))
	l.bytes, l.nanos = l.bytes*kept+float64(bytes), l.nanos*kept+float64(took)
}

func (l *Link) nanosPerByte() (nanos float64, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.nanos / max(l.bytes, 1), l.bytes >= linkEvidence
}
