package clients

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"flightbench/harness/internal/guest/link"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["wire"] = func(t task) client { return &wireClient{task: t} }
}

// The protocol of wire: the client sends a size, and gets that many bytes and then a last one.
const (
	wireFiller = 0xa5
	wireEnd    = '\n'
)

// wireClient moves as many bytes as the result has in Arrow, with no database and no framing.
type wireClient struct {
	task
	thisProcess
	conn net.Conn
	// memory is new to the first run and reused by the second, which is the best case for any client.
	memory []byte
}

func (c *wireClient) connect(context.Context) (float64, error) {
	if c.Sender == "" {
		return 0, errors.New("wire needs a sender beside the server")
	}
	timing, err := timed(func() (err error) {
		c.conn, err = link.Dial(c.Sender)
		return err
	})
	return timing.Seconds, err
}

func (c *wireClient) run(_ context.Context, set int) (protocol.Timing, error) {
	size := c.Case.Binding(set).ArrowBytes
	timing, err := timed(func() error {
		if err := binary.Write(c.conn, binary.BigEndian, size); err != nil {
			return err
		}
		if c.memory == nil {
			c.memory = make([]byte, c.Case.ArrowBytes+1)
		}
		_, err := io.ReadFull(c.conn, c.memory[:size+1])
		return err
	})
	timing.Bytes = int64(bytes.Count(c.memory, []byte{wireFiller}))
	clear(c.memory) // or the first run's bytes could pass for the second's
	return timing, err
}

func (c *wireClient) close(context.Context) {
	if c.conn != nil {
		c.conn.Close()
	}
}

// Send serves wire clients until the listener is closed.
func Send(listener net.Listener) error {
	// One small buffer is sent again and again, as a server that streams would reuse its own.
	chunk := append(bytes.Repeat([]byte{wireFiller}, 1<<20), wireEnd)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return fmt.Errorf("wait for a wire client: %w", err)
		}
		go sendTo(conn, chunk)
	}
}

// sendTo leaves it to the client to report a broken connection.
func sendTo(conn net.Conn, chunk []byte) {
	defer conn.Close()
	filler := uint64(len(chunk) - 1)
	for size := uint64(0); binary.Read(conn, binary.BigEndian, &size) == nil; {
		for ; size > filler; size -= filler {
			if _, err := conn.Write(chunk[:filler]); err != nil {
				return
			}
		}
		if _, err := conn.Write(chunk[filler-size:]); err != nil {
			return
		}
	}
}
