// Package runner takes the samples of a plan: each dataset on fresh servers, in
// shuffled rounds, each sample checked. It is idle while a sample runs.
package runner

import (
	"context"
	"io"
	"io/fs"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// A Runtime starts servers and clients, in containers or on the host.
type Runtime interface {
	// Start starts a fresh server, or only names one that is already running.
	// The server need not be ready yet.
	Start(ctx context.Context, spec TestbedSpec) (Testbed, error)
}

// A TestbedSpec is one start of one of a plan's servers.
type TestbedSpec struct {
	Plan   results.Plan
	Server results.Server
	// Conditions are those that hold for as long as the server runs.
	Conditions results.Conditions
	// Certificate is nil unless the server is to use TLS.
	Certificate *Certificate
	// UnixSocket asks for a socket that the clients can reach.
	UnixSocket bool
}

// A Testbed is a server, with the means to run clients and helpers beside it.
type Testbed interface {
	Address() protocol.Server
	// FreeAddress returns a new host:port on which a process of the testbed can listen for the clients.
	FreeAddress() (string, error)
	// Reach returns where the clients find what listens on such an address.
	Reach(address string) string
	// RunClient runs a command in a fresh process, within the clients' resources.
	RunClient(ctx context.Context, client ClientSpec) (probe.Outcome, error)
	FilesDir() string
	// WatchServer meters the server, and serves a counter of its CPU time at an address.
	// It is not called for a server that was already running.
	WatchServer(ctx context.Context, counter string) (*probe.Watcher, error)
	// StartHelper runs a command until stop is called or the testbed closes, and meters it like the server.
	StartHelper(ctx context.Context, helper HelperSpec) (watcher *probe.Watcher, stop func() error, err error)
	// ProbeServer runs a verb of the probe on the server's data directory. The result is its input and output.
	ProbeServer(ctx context.Context, verb string) (io.ReadWriteCloser, error)
	// ServerPID returns the postmaster's process id on the caller's machine, or an error if it runs elsewhere.
	ServerPID(ctx context.Context) (int, error)
	// Restart ends the watchers and helpers, shuts the server down cleanly, and starts it on the same data.
	// Its address may change, and it need not be ready yet.
	Restart(ctx context.Context) error
	// Stopped is closed if the server ends.
	Stopped() <-chan struct{}
	// Log returns the end of the server's log.
	Log() string
	// Close removes all that the testbed made.
	Close() error
}

// A ClientSpec is one command to run on the clients' side.
type ClientSpec struct {
	Command probe.Command
	// Name is the client that takes a sample, which may have an image of its own. It is empty for other jobs.
	Name string
	// Files are put in FilesDir.
	Files Files
}

// A HelperSpec is a process that runs beside the samples, such as a link's relay.
type HelperSpec struct {
	Role      string
	Command   probe.Command
	Resources results.Resources
	// Counter, unless it is empty, is the address at which the helper's CPU time is served.
	Counter string
}

// Files are those that a workload's script reads.
type Files struct {
	List []results.File
	// Run is the folder of the run, which keeps them.
	Run fs.FS
}

// Copy streams one of the files, and fails if it is not as recorded.
func (f Files) Copy(ctx context.Context, out io.Writer, file results.File) error {
	return file.CopyVerified(ctx, out, f.Run, file.StoredName())
}
