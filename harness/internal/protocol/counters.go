package protocol

import (
	"encoding/binary"
	"io"
	"net"
)

// Counters are running totals that a process beside the server keeps. A client reads them around each timed query.
type Counters struct {
	// CPUNanoseconds is the whole server's CPU time, which includes GatewayCPUNanoseconds.
	CPUNanoseconds        int64
	GatewayCPUNanoseconds int64
	// LinkBytes have passed through a simulated link.
	LinkBytes int64
}

// ServeCounters answers each byte that a connection sends with the current counters.
// It returns when the listener is closed.
func ServeCounters(listener net.Listener, read func() Counters) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			for {
				if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
					return
				}
				if binary.Write(conn, binary.BigEndian, read()) != nil {
					return
				}
			}
		}()
	}
}

// ReadCounters takes one reading from a connection to ServeCounters.
func ReadCounters(conn io.ReadWriter) (reading Counters, err error) {
	if _, err := conn.Write([]byte{0}); err != nil {
		return reading, err
	}
	err = binary.Read(conn, binary.BigEndian, &reading)
	return reading, err
}
