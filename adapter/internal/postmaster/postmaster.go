// Package postmaster connects to the PostgreSQL that started the gateway, and to nothing else.
//
// PostgreSQL starts even if one of its addresses is taken, and whoever has that address would be
// sent the clients' passwords. So the kernel is asked who listens.
package postmaster

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"os"

	"flightbench/adapter/internal/socket"
)

// Address is a loopback address and port or, if that is not valid, the path of a Unix socket.
type Address struct {
	TCP  netip.AddrPort
	Path string
}

func (a Address) String() string {
	if a.TCP.IsValid() {
		return a.TCP.String()
	}
	return a.Path
}

// Listener is a socket on which the postmaster listens.
type Listener struct {
	pid     int
	address Address
	// descriptor is the postmaster's own, for TCP.
	descriptor descriptor
}

// Find picks the first address that the postmaster really has.
func Find(pid int, candidates []Address) (Listener, error) {
	var skipped []error
	for _, address := range candidates {
		listener := Listener{pid: pid, address: address}
		if address.TCP.IsValid() {
			var err error
			if listener.descriptor, err = findListening(pid, address.TCP); err != nil {
				skipped = append(skipped, fmt.Errorf("%s: %w", address, err))
				continue
			}
		}
		if len(skipped) > 0 {
			log.Printf("warning: the gateway logs in at %s, and not at %v", address, skipped[0])
		}
		return listener, nil
	}
	if len(skipped) > 0 {
		return Listener{}, fmt.Errorf(
			"the gateway will not log in at %w; free that port and restart PostgreSQL, or set unix_socket_directories",
			skipped[0],
		)
	}
	return Listener{}, errors.New(
		"PostgreSQL listens neither on loopback nor on a Unix socket: add localhost to listen_addresses",
	)
}

// Dial connects, and checks who has answered before anything is sent.
func (l Listener) Dial(ctx context.Context) (net.Conn, error) {
	network := "unix"
	if l.address.TCP.IsValid() {
		network = "tcp"
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, l.address.String())
	if err != nil {
		return nil, err
	}
	if unix, isUnix := conn.(*net.UnixConn); isUnix {
		err = checkPeer(unix, l.pid)
	} else {
		// Nobody else can have bound the address while the postmaster has kept its socket.
		err = l.descriptor.checkOpen()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("what answers at %s is not this server: %w", l.address, err)
	}
	return socket.Wrap(conn)
}

// Backend returns a handle on one of the postmaster's children. On Linux that is a pidfd, which cannot
// come to name another process.
func (Listener) Backend(pid int) (Process, error) { return os.FindProcess(pid) }

// Process is the part of os.Process that the gateway needs.
type Process = interface {
	Signal(os.Signal) error
	Release() error
}
