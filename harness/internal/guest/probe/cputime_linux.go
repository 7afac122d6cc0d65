package probe

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// CPUTime returns the CPU time of all of a process's threads,
// from the clock that clock_getcpuclockid would name.
func CPUTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano()), err
}

// processCPUSeconds is exact to the nanosecond, where the process's stat has only ticks.
func processCPUSeconds(stat procfs.ProcStat) float64 {
	used, err := CPUTime(stat.PID)
	if err != nil || stat.PID == 0 {
		return stat.CPUTime()
	}
	return used.Seconds()
}
