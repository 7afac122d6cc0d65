package protocol

import (
	"encoding/binary"
	"io"
	"net"
)

// ServeCounter answers each byte that a connection sends with the present reading
// of a counter, as 8 big-endian bytes. It returns when the listener is closed.
func ServeCounter(listener net.Listener, read func() int64) error {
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

// ReadCounter takes one reading from a connection to ServeGauge.
func ReadCounter(conn io.ReadWriter) (reading int64, err error) {
	if _, err = conn.Write([]byte{0}); err == nil {
		err = binary.Read(conn, binary.BigEndian, &reading)
	}
	return reading, err
}
