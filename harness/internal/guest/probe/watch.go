package probe

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"flightbench/harness/internal/protocol"
)

// Usage is what the server used between a Watcher's Start and Stop.
type Usage struct {
	CPUSeconds         float64 `json:"cpu_seconds"`
	PeakAnonymousBytes int64   `json:"peak_anonymous_bytes"`
	ThrottledSeconds   float64 `json:"throttled_seconds"`
	// ReadBytes came from storage, and not from the page cache.
	ReadBytes   int64     `json:"read_bytes"`
	OutOfMemory bool      `json:"out_of_memory"`
	Resources   Resources `json:"resources"`
}

// pollInterval is how often memory is read: the kernel keeps no peak of
// anonymous memory alone. Every client's sample pays the same for it.
const pollInterval = 25 * time.Millisecond

// Watch meters the processes under pid or, if pid is 0, the rest of the caller's container.
// The lines of requests start and stop the metering in turn, and each is answered with the Usage
// since the start. If counters is an address, clients can read the CPU time so far there.
func Watch(pid int, counters string, requests io.Reader, answers io.Writer) error {
	host := systemAt("/")
	group, tree := host.cgroup(), processTree{host, cmp.Or(pid, 1)}
	var server meter = tree
	if pid == 0 {
		server = restOfGroup{group}
		if err := becomeOwnerOf("/proc/1"); err != nil {
			return fmt.Errorf("become the server's user: %w", err)
		}
	}
	if counters != "" {
		listener, err := net.Listen("tcp", counters)
		if err != nil {
			return err
		}
		defer listener.Close()
		read := func() protocol.Counters {
			return protocol.Counters{
				GatewayCPUNanoseconds: int64(tree.gatewayCPUSeconds() * 1e9),
				CPUNanoseconds:        int64(server.cpuSeconds() * 1e9),
			}
		}
		// A failure shows as the error of the client that reads the counters.
		go func() { _ = protocol.ServeCounters(listener, read) }()
	}
	lines := make(chan struct{})
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(requests); scanner.Scan(); {
			lines <- struct{}{}
		}
	}()
	encoder := json.NewEncoder(answers)
	for range lines {
		usage := Usage{Resources: host.resources()}
		read, cpu := tree.readBytes(), server.cpuSeconds()
		throttled, kills := group.throttledSeconds(), group.memoryKills()
		if err := encoder.Encode(usage); err != nil {
			return err
		}
		usage.PeakAnonymousBytes = peakUntil(lines, server)
		usage.CPUSeconds = max(server.cpuSeconds()-cpu, 0)
		usage.ThrottledSeconds = group.throttledSeconds() - throttled
		usage.ReadBytes = max(tree.readBytes()-read, 0)
		usage.OutOfMemory = group.memoryKills() > kills
		if err := encoder.Encode(usage); err != nil {
			return err
		}
	}
	return nil
}

// becomeOwnerOf gives up root, which in a container may not read the I/O counters of another user's processes.
func becomeOwnerOf(process string) error {
	var owner syscall.Stat_t
	if err := syscall.Stat(process, &owner); err != nil || os.Geteuid() != 0 {
		return err
	}
	return errors.Join(syscall.Setgid(int(owner.Gid)), syscall.Setuid(int(owner.Uid)))
}

func peakUntil(stop <-chan struct{}, server meter) (peak int64) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		peak = max(peak, server.anonymousBytes())
		select {
		case <-ticker.C:
		case <-stop:
			return max(peak, server.anonymousBytes())
		}
	}
}

// A Watcher is the harness's end of Watch.
type Watcher struct {
	requests io.Writer
	answers  *json.Decoder
}

// NewWatcher talks to a Watch through its input and output.
func NewWatcher(requests io.Writer, answers io.Reader) *Watcher {
	return &Watcher{requests, json.NewDecoder(answers)}
}

// StartOrStop starts the metering, or stops it and returns what the server used.
func (w *Watcher) StartOrStop() (Usage, error) {
	var usage Usage
	_, err := io.WriteString(w.requests, "\n")
	if err == nil {
		err = w.answers.Decode(&usage)
	}
	if err != nil {
		return Usage{}, fmt.Errorf("read the server's usage: %w", err)
	}
	return usage, nil
}
