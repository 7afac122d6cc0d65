// Package runner takes the samples of a plan: each load on fresh servers, in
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
	Start(ctx context.Context, launch Launch) (Testbed, error)
}

// A Launch is one start of one of a plan's servers.
type Launch struct {
	Plan   results.Plan
	Server results.Server
	// Certificate is nil unless the server is to use TLS.
	Certificate *Certificate
	// UnixSocket asks for a socket that the clients can reach.
	UnixSocket bool
}

// A Testbed is a server, and a place beside it where clients run.
type Testbed interface {
	Address() protocol.Server
	// FreeAddress returns a new host:port on which a process of the site can listen for the clients.
	FreeAddress() (string, error)
	// Reach returns where the clients find what listens on such an address.
	Reach(address string) string
	// Supervise runs a command in a fresh process, within the client's limits.
	Supervise(ctx context.Context, command probe.Command, place Place) (probe.Outcome, error)
	FilesDir() string
	// WatchServer meters the server, with a gauge of its CPU time at an address
	// unless that is empty. It is not called for a server that was already running.
	WatchServer(ctx context.Context, gauge string) (*probe.Watcher, error)
	// StartHelper runs a command until the site closes, and meters it likewise.
	StartHelper(ctx context.Context, role string, limits results.Resources, command probe.Command, gauge string) (*probe.Watcher, error)
	// Stopped is closed if the server ends.
	Stopped() <-chan struct{}
	// Log returns the end of the server's log.
	Log() string
	// Close removes all that the site made.
	Close() error
}

// A Place is what a command has around it.
type Place struct {
	// Client names the client of a sample. One of the user's runs in its own image.
	Client string
	// Files are put in FilesDir.
	Files Files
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

// WatchArguments are those of the probe that meters the processes under pid, or with 0 its own container.
func WatchArguments(pid, gauge string) []string {
	if pid == "0" && gauge == "" {
		return []string{"watch"} // all that the probe of release 1.0.0 takes
	}
	return []string{"watch", pid, gauge}
}
