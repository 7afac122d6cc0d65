package clients

import (
	"fmt"
	"net"

	"flightbench/harness/internal/guest/link"
	"flightbench/harness/internal/protocol"
)

// counters add up how far the counters of other processes move during the timed queries.
type counters struct {
	sources []net.Conn
	total   protocol.Counters
}

// openCounters connects to each address that is not empty.
func openCounters(addresses ...string) (*counters, error) {
	c := new(counters)
	for _, address := range addresses {
		if address == "" {
			continue
		}
		conn, err := link.Dial(address)
		if err != nil {
			c.close()
			return nil, fmt.Errorf("connect to the counters beside the server: %w", err)
		}
		c.sources = append(c.sources, conn)
	}
	return c, nil
}

func (c *counters) start() error { return c.add(-1) }
func (c *counters) stop() error  { return c.add(1) }

func (c *counters) add(sign int64) error {
	for _, source := range c.sources {
		reading, err := protocol.ReadCounters(source)
		if err != nil {
			return fmt.Errorf("read the counters beside the server: %w", err)
		}
		c.total.CPUNanoseconds += sign * reading.CPUNanoseconds
		c.total.GatewayCPUNanoseconds += sign * reading.GatewayCPUNanoseconds
		c.total.LinkBytes += sign * reading.LinkBytes
	}
	return nil
}

func (c *counters) record(sample *protocol.Sample) {
	sample.ServerCPUSeconds = float64(c.total.CPUNanoseconds) / 1e9
	sample.GatewayCPUSeconds = float64(c.total.GatewayCPUNanoseconds) / 1e9
	sample.WireBytes = c.total.LinkBytes
}

func (c *counters) close() {
	for _, source := range c.sources {
		source.Close()
	}
}
