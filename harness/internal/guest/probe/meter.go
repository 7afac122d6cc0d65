package probe

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A meter reads the processes of a server.
type meter interface {
	cpuSeconds() float64
	anonymousBytes() int64
}

// restOfGroup is a container without the probe itself.
type restOfGroup struct{ group cgroup }

func (r restOfGroup) cpuSeconds() float64 {
	var probe syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &probe) // fails only on bad arguments
	return r.group.cpuSeconds() - time.Duration(probe.Utime.Nano()+probe.Stime.Nano()).Seconds()
}

func (r restOfGroup) anonymousBytes() int64 {
	probe, _ := r.group.self.NewStatus()
	return max(r.group.anonymousBytes()-int64(probe.RssAnon), 0)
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
		stat, _ := process.Stat() // a process that has just ended counts as its parent's
		seconds += processCPUSeconds(stat) + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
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

// gatewayCommand is the name of our adapter's gateway, as far as the kernel keeps it.
const gatewayCommand = "arrow_flight_sq"

// gateway finds the gateway among the processes. A server has at most one.
func (t processTree) gateway() (stat procfs.ProcStat, found bool) {
	for _, process := range t.processes() {
		if stat, _ := process.Stat(); stat.Comm == gatewayCommand {
			return stat, true
		}
	}
	return stat, false
}

func (t processTree) gatewayCPUSeconds() float64 {
	if stat, found := t.gateway(); found {
		return processCPUSeconds(stat)
	}
	return 0
}

// readBytes includes the processes that have ended, since the kernel adds their counters to their parent's.
func (t processTree) readBytes() (bytes int64) {
	for _, process := range t.processes() {
		counters, _ := process.IO()
		bytes += int64(counters.ReadBytes)
	}
	return bytes
}
