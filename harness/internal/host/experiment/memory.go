package experiment

import (
	"fmt"
	"math"
	"strings"

	"github.com/docker/go-units"

	"flightbench/harness/internal/host/results"
)

const (
	// The server needs its shared buffers and this much more.
	serverOverhead = 384 * units.MiB
	// A client needs its result and this much more.
	clientOverhead = 128 * units.MiB
	// Shared buffers hold the tables and this much more.
	bufferOverhead = 128 * units.MiB
	// Each connection of a load test needs this much more: a backend with its slots, or a process on libpq.
	serverConnection = 16 * units.MiB
	clientConnection = 4 * units.MiB
	// defaultShare of the machine's memory goes to each side.
	defaultShare = 0.4
	// largestShare is the most that the sides together take in order to match the reference.
	largestShare = 0.9
)

// largest returns the bytes of the case that takes most, and that case. A
// workload that does not state its size per row takes none, and is never refused.
func largest(p results.Plan, bytesOf func(results.Case, results.Workload) float64) (bytes int64, id results.CaseID) {
	for _, c := range p.Cases {
		// The cap keeps an absurd size from wrapping around.
		if size := int64(math.Min(bytesOf(c, p.Workload(c.Workload)), 1<<56)); size >= bytes {
			bytes, id = size, c.ID()
		}
	}
	return bytes, id
}

func tableBytes(c results.Case, w results.Workload) float64 {
	return float64(c.Rows) * w.PerRow.TableBytes
}

func clientBytes(p results.Plan, c results.Case, w results.Workload) float64 {
	copies := float64(max(c.Connections, 1))
	for _, name := range c.Clients {
		copies = max(copies, p.Client(name).MemoryFactor)
	}
	return float64(c.Rows)*w.PerRow.ClientBytes*copies + float64(c.Connections*clientConnection)
}

func mostConnections(p results.Plan) (most int) {
	for _, c := range p.Cases {
		most = max(most, c.Connections)
	}
	return most
}

// serverNeeds returns the memory of the server that needs most, and the reason.
func serverNeeds(p results.Plan) (bytes int64, reason string) {
	tables, id := largest(p, tableBytes)
	for _, server := range p.Servers {
		buffers, why := tables+bufferOverhead, id.String()
		if given, ok := givenBuffers(server); ok {
			buffers, why = given, "shared_buffers of "+Bytes(given)
		}
		if buffers+serverOverhead > bytes {
			bytes, reason = buffers+serverOverhead, why
		}
	}
	if connections := mostConnections(p); connections > 0 {
		return bytes + int64(connections)*serverConnection, fmt.Sprintf("%s with %d connections", reason, connections)
	}
	return bytes, reason
}

// A memorySide is the servers, which are all up while any is measured, or the one client.
type memorySide struct {
	flag, name string
	count      int64
	// These are for each process: as the user gave it, as the reference had it, and as the reason needs it.
	given, recorded, needed int64
	reason                  string
	// limit is 0 until fitMemory has chosen it.
	limit int64
}

func serverMemory(p results.Plan, wanted demand) *memorySide {
	side := &memorySide{
		flag: "-servermemory", name: "the server", count: int64(len(p.Servers)),
		given: wanted.given.MemoryBytes, recorded: wanted.recorded.MemoryBytes,
	}
	if side.count > 1 {
		side.name = fmt.Sprintf("each of %d servers", side.count)
	}
	side.needed, side.reason = serverNeeds(p)
	return side
}

func clientMemory(p results.Plan, wanted demand) *memorySide {
	result, id := largest(p, func(c results.Case, w results.Workload) float64 { return clientBytes(p, c, w) })
	return &memorySide{
		flag: "-clientmemory", name: "the client", count: 1,
		given: wanted.given.MemoryBytes, recorded: wanted.recorded.MemoryBytes,
		needed: result + clientOverhead, reason: id.String(),
	}
}

// fitMemory divides one machine's memory among the sides that run on it.
func fitMemory(total int64, machine string, sides []*memorySide) error {
	// Sums are floats, which an absurd size cannot wrap around.
	var least, recorded float64
	var shares, flags []string
	for _, s := range sides {
		if s.given != 0 && s.given < s.needed {
			return fmt.Errorf("%s=%s is too little: %s needs about %s", s.flag, Bytes(s.given), s.reason, Bytes(s.needed))
		}
		s.limit = max(s.given, s.needed)
		least += float64(s.count) * float64(s.limit)
		recorded += float64(s.count) * float64(s.recorded)
		shares, flags = append(shares, Bytes(s.limit)+" in "+s.name), append(flags, s.flag)
	}
	if least > float64(total) {
		return fmt.Errorf("%s has %s of memory, too little for %s at %s: lower -sizes or %s", machine, Bytes(total),
			strings.Join(shares, " and "), sides[len(sides)-1].reason, strings.Join(flags, " or "))
	}
	spare := total - int64(least)
	for _, s := range sides {
		const step = 64 * units.MiB
		available := spare + s.count*s.limit
		switch {
		case s.given != 0:
		case s.recorded >= s.needed && recorded <= largestShare*float64(total) && s.count*s.recorded <= available:
			s.limit = s.recorded
		default:
			s.limit = max(min(int64(float64(total)*defaultShare), available)/s.count/step*step, s.needed)
		}
		spare = available - s.count*s.limit
	}
	return nil
}

// Bytes writes an amount of memory as the flags accept it.
func Bytes(bytes int64) string {
	return units.BytesSize(float64(bytes))
}
