package probe

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"flightbench/harness/internal/protocol"
)

// Usage is what the server used between two marks.
type Usage struct {
	CPUSeconds         float64
	PeakAnonymousBytes int64
	ThrottledSeconds   float64
	OutOfMemory        bool
	Confinement        Resources
}

// pollInterval is how often memory is read: the kernel keeps no peak of
// anonymous memory alone. Every client's sample pays the same for it.
const pollInterval = 25 * time.Millisecond

// A meter reads the processes of a server.
type meter interface {
	cpuSeconds() float64
	anonymousBytes() int64
}

// Watch meters the processes under pid or, if pid is 0, the rest of the
// caller's control group. The lines of marks start and stop it in turn. Each is
// answered with the Usage since the start. If gauge is an address, a client can
// read the CPU time so far there.
func Watch(pid int, gauge string, marks io.Reader, answers io.Writer) error {
	host := systemAt("/")
	group := host.cgroup()
	var server meter = processTree{host, pid}
	if pid == 0 {
		server = restOfGroup{group}
	}
	if gauge != "" {
		listener, err := net.Listen("tcp", gauge)
		if err != nil {
			return err
		}
		defer listener.Close()
		// A gauge that fails shows as the error of the client that reads it.
		go func() { _ = protocol.ServeCounter(listener, func() int64 { return int64(server.cpuSeconds() * 1e9) }) }()
	}
	lines := make(chan struct{})
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(marks); scanner.Scan(); {
			lines <- struct{}{}
		}
	}()
	encoder := json.NewEncoder(answers)
	for range lines {
		usage := Usage{Confinement: host.confinement()}
		cpu, throttled, kills := server.cpuSeconds(), group.throttledSeconds(), group.memoryKills()
		if err := encoder.Encode(usage); err != nil {
			return err
		}
		usage.PeakAnonymousBytes = peakUntil(lines, server)
		usage.CPUSeconds = max(server.cpuSeconds()-cpu, 0)
		usage.ThrottledSeconds = group.throttledSeconds() - throttled
		usage.OutOfMemory = group.memoryKills() > kills
		if err := encoder.Encode(usage); err != nil {
			return err
		}
	}
	return nil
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
	marks   io.Writer
	answers *json.Decoder
}

// NewWatcher talks to a Watch through its input and output.
func NewWatcher(marks io.Writer, answers io.Reader) *Watcher {
	return &Watcher{marks, json.NewDecoder(answers)}
}

// Mark starts the watch, or stops it and returns what the server used.
func (w *Watcher) Mark() (Usage, error) {
	var usage Usage
	_, err := io.WriteString(w.marks, "\n")
	if err == nil {
		err = w.answers.Decode(&usage)
	}
	if err != nil {
		return Usage{}, fmt.Errorf("read the server's usage: %w", err)
	}
	return usage, nil
}

// restOfGroup is a container without the probe itself.
type restOfGroup struct{ group cgroup }

func (r restOfGroup) cpuSeconds() float64 {
	var own syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own) // fails only on bad arguments
	return r.group.cpuSeconds() - time.Duration(own.Utime.Nano()+own.Stime.Nano()).Seconds()
}

func (r restOfGroup) anonymousBytes() int64 {
	return max(r.group.anonymousBytes()-r.group.number("proc/self/status", "RssAnon")*kibibyte, 0)
}

// processTree is a process and its descendants. The CPU time of those that have ended comes in ticks.
type processTree struct {
	system
	pid int
}

func (t processTree) processes() (all []procfs.Proc) {
	for pids := []int{t.pid}; len(pids) > 0; pids = pids[1:] {
		if process, err := t.proc.Proc(pids[0]); err == nil {
			all = append(all, process)
		}
		for _, list := range t.glob(fmt.Sprintf("proc/%d/task/*/children", pids[0])) {
			for child := range strings.FieldsSeq(t.text(list)) {
				pids = append(pids, int(leadingNumber(child)))
			}
		}
	}
	return all
}

func (t processTree) cpuSeconds() (seconds float64) {
	for _, process := range t.processes() {
		stat, _ := process.Stat() // one that has just ended counts as its parent's
		seconds += ownCPUSeconds(stat) + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
	}
	return seconds
}

func (t processTree) anonymousBytes() (bytes int64) {
	for _, process := range t.processes() {
		status, _ := process.NewStatus()
		bytes += int64(status.RssAnon)
	}
	return bytes
}
