package clients

import (
	"errors"
	"fmt"
	"net"

	"flightbench/harness/internal/guest/link"
	"flightbench/harness/internal/protocol"
)

// A gauge adds up how far a counter in another process moves during the timed
// queries. Without a connection it stays at zero.
type gauge struct {
	conn  net.Conn
	total int64
}

func (g *gauge) open(address string) (err error) {
	if address != "" {
		g.conn, err = link.DialPatiently(address)
	}
	return err
}

func (g *gauge) add(sign int64) error {
	if g.conn == nil {
		return nil
	}
	reading, err := protocol.ReadCounter(g.conn)
	if err != nil {
		return fmt.Errorf("read a gauge beside the server: %w", err)
	}
	g.total += sign * reading
	return nil
}

type gauges struct{ cpu, bytes gauge }

func openGauges(request protocol.Measure) (*gauges, error) {
	g := new(gauges)
	if err := errors.Join(g.cpu.open(request.CPUCounter), g.bytes.open(request.BytesCounter)); err != nil {
		g.close()
		return nil, fmt.Errorf("reach a gauge beside the server: %w", err)
	}
	return g, nil
}

func (g *gauges) start() error { return errors.Join(g.bytes.add(-1), g.cpu.add(-1)) }
func (g *gauges) stop() error  { return errors.Join(g.cpu.add(1), g.bytes.add(1)) }

func (g *gauges) close() {
	for _, conn := range []net.Conn{g.cpu.conn, g.bytes.conn} {
		if conn != nil {
			conn.Close()
		}
	}
}
