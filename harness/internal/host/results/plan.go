package results

import (
	"cmp"
	"slices"
	"time"
)

// A Plan is what a run sets out to measure. Apart from AddedRounds it is fixed before the
// first server starts. It describes its workloads, servers and clients itself, so that a
// report needs nothing else. With the images it is enough to repeat the run.
type Plan struct {
	Workloads []Workload `json:"workloads"`
	Cases     []Case     `json:"cases"`
	// Servers take turns within each round. A plan has at least one server.
	Servers []Server `json:"servers"`
	// Clients are in the order that reports show them.
	Clients []Client `json:"clients"`
	// Skipped lists the clients that cannot serve a case on any server.
	Skipped []Skip `json:"skipped,omitempty"`

	// Rounds is for the cases that have no number of their own.
	Rounds int   `json:"rounds"`
	Seeds  Seeds `json:"seeds"`
	// TimeoutSeconds is how long one sample may take before it counts as hung.
	TimeoutSeconds float64 `json:"timeout_seconds"`

	Runtime Runtime `json:"runtime"`
	// RemoteClients means that the clients run on another machine than the servers. No address is kept.
	RemoteClients bool `json:"apart,omitempty"`
	// ServerResources apply to each server. The resources in force are among the Observations.
	ServerResources Resources `json:"server_limits"`
	ClientResources Resources `json:"client_limits"`
	// ServerCores and ClientCores count the physical cores that those CPUs are on.
	ServerCores int `json:"server_cores,omitempty"`
	ClientCores int `json:"client_cores,omitempty"`
	// LinkCPUs are those of a simulated link's relay.
	LinkCPUs string `json:"link_cpus,omitempty"`
}

// Seeds fix everything random in a run.
type Seeds struct {
	Data  int64 `json:"data"`
	Order int64 `json:"order"`
}

// Resources confine one side of the benchmark. A zero field means no limit.
type Resources struct {
	// CPUs is a list in the kernel's notation, such as "0-3,8".
	CPUs        string `json:"cpus,omitempty"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
}

// A Runtime is a way of running the server and the clients.
type Runtime string

// The runtimes.
const (
	RuntimeDocker Runtime = "docker"
	RuntimeLocal  Runtime = "local"
)

// An Origin says where a server comes from.
type Origin string

// The origins of a server.
const (
	Built     Origin = "built"   // from this release's sources, or those of a Revision
	FromImage Origin = "image"   // the user's image
	Running   Origin = "running" // it was there before the run; its address is not kept
)

// A Server is one PostgreSQL with its adapter.
type Server struct {
	// Name is empty if the plan has one server and does not name it.
	Name   string `json:"name"`
	Origin Origin `json:"origin"`
	// Bundled means that its image came ready made, from a bundle.
	Bundled bool `json:"bundled,omitempty"`
	// Postgres is the major version that flightbench builds for.
	Postgres int `json:"postgres,omitempty"`
	// PackageVersion is the version of PostgreSQL's Debian package to build with, if apt still has it.
	PackageVersion string `json:"package_version,omitempty"`
	// Base is the image to build on, if the user named one.
	Base  string `json:"base,omitempty"`
	Image string `json:"image,omitempty"`
	// Revision is the git revision whose adapter is built, as the user named it, and Commit is what it named.
	Revision string `json:"revision,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Adapter is the user's NAME or NAME@VERSION for an adapter that does not name itself.
	Adapter string `json:"adapter,omitempty"`
	// Settings are the user's, which win over flightbench's own.
	Settings []Setting `json:"settings,omitempty"`
}

// A Skip is a client left out, of one workload or (Workload is empty) of all.
type Skip struct {
	Client   string `json:"client"`
	Workload string `json:"workload,omitempty"`
	Server   string `json:"server,omitempty"`
	Reason   string `json:"reason"`
}

// External reports whether the plan's server was already running. Such a server is measured alone.
func (p Plan) External() bool {
	return len(p.Servers) > 0 && p.Servers[0].Origin == Running
}

// RoundsOf returns the rounds of one of the plan's cases.
func (p Plan) RoundsOf(c Case) int {
	return cmp.Or(c.Rounds, p.Rounds) + c.AddedRounds
}

// RoundsRange returns the fewest and the most rounds of any case.
func (p Plan) RoundsRange() (fewest, most int) {
	if len(p.Cases) == 0 {
		return p.Rounds, p.Rounds
	}
	byRounds := func(a, b Case) int { return p.RoundsOf(a) - p.RoundsOf(b) }
	return p.RoundsOf(slices.MinFunc(p.Cases, byRounds)), p.RoundsOf(slices.MaxFunc(p.Cases, byRounds))
}

// Timeout is how long one sample may take.
func (p Plan) Timeout() time.Duration {
	return time.Duration(p.TimeoutSeconds * float64(time.Second))
}

// Workload returns the workload of that name, or else a Workload that has only the name.
func (p Plan) Workload(name string) Workload {
	if i := slices.IndexFunc(p.Workloads, func(w Workload) bool { return w.Name == name }); i >= 0 {
		return p.Workloads[i]
	}
	return Workload{Name: name}
}

// Client returns the client of that name, or else a Client of unknown class.
func (p Plan) Client(name string) Client {
	if i := slices.IndexFunc(p.Clients, func(c Client) bool { return c.Name == name }); i >= 0 {
		return p.Clients[i]
	}
	return Client{Name: name, Class: UnknownClass}
}
