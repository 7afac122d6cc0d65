package experiment

import (
	"fmt"
	"math"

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
	// Each connection of a load needs this much more: a backend with its slots, or a process on libpq.
	serverConnection = 16 * units.MiB
	clientConnection = 4 * units.MiB
	// defaultShare of the machine's memory goes to each side.
	defaultShare = 0.4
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

func clientBytes(c results.Case, w results.Workload) float64 {
	return float64(c.Rows)*w.PerRow.ClientBytes*float64(max(c.Connections, 1)) + float64(c.Connections*clientConnection)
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
	flag  string
	count int64
	// The limit of each: as the user gave it, as the model had it, and as the reason needs it.
	given, modelled, needed int64
	reason                  string
}

func memorySides(draft, model results.Plan) (servers, clients memorySide) {
	needed, reason := serverNeeds(draft)
	result, id := largest(draft, clientBytes)
	return memorySide{"-servermemory", int64(len(draft.Servers)), draft.ServerResources.MemoryBytes, model.ServerResources.MemoryBytes, needed, reason},
		memorySide{"-clientmemory", 1, draft.ClientResources.MemoryBytes, model.ClientResources.MemoryBytes, result + clientOverhead, id.String()}
}

// fit returns the side's limit on a machine of which the other side takes some.
func (s memorySide) fit(total, other int64) (int64, error) {
	const step = 64 * units.MiB
	switch {
	case s.given == 0 && s.modelled >= s.needed && s.count*s.modelled+other <= total:
		return s.modelled, nil
	case s.given == 0:
		return max(min(int64(float64(total)*defaultShare), total-other)/s.count/step*step, s.needed), nil
	case s.given < s.needed:
		return 0, fmt.Errorf("%s=%s is too little: %s needs about %s", s.flag, Bytes(s.given), s.reason, Bytes(s.needed))
	}
	return s.given, nil
}

func fitMemory(draft *results.Plan, model results.Plan, total int64) (err error) {
	server, client := &draft.ServerResources.MemoryBytes, &draft.ClientResources.MemoryBytes
	serverSide, clientSide := memorySides(*draft, model)
	servers := serverSide.count
	if servers*serverSide.modelled+clientSide.modelled > total*9/10 {
		serverSide.modelled, clientSide.modelled = 0, 0
	}
	if !draft.External() {
		if *server, err = serverSide.fit(total, max(clientSide.given, clientSide.needed)); err != nil {
			return err
		}
	}
	if *client, err = clientSide.fit(total, servers**server); err != nil {
		return err
	}
	if *server > total || servers**server+*client > total {
		where := "the server"
		if servers > 1 {
			where = fmt.Sprintf("each of %d servers", servers)
		}
		return fmt.Errorf("the machine has %s of memory, too little for %s in %s and %s in the client at %s: lower -sizes, -servermemory or -clientmemory",
			Bytes(total), Bytes(*server), where, Bytes(*client), clientSide.reason)
	}
	return nil
}

// Bytes writes an amount of memory as the flags accept it.
func Bytes(bytes int64) string {
	return units.BytesSize(float64(bytes))
}
