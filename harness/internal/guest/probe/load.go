package probe

import (
	"context"
	"os"
	"time"
)

// CPUUsage is what some CPUs, and the machine's swap, have done.
type CPUUsage struct {
	BusySeconds      float64
	StealSeconds     float64
	ThrottledSeconds float64
	SwappedBytes     int64
}

func (s system) load(cpus []int) CPUUsage {
	load := CPUUsage{
		ThrottledSeconds: s.cgroup().throttledSeconds(),
		SwappedBytes:     (s.number("proc/vmstat", "pswpin") + s.number("proc/vmstat", "pswpout")) * int64(os.Getpagesize()),
	}
	stat, _ := s.proc.Stat()
	for _, cpu := range cpus {
		times := stat.CPU[int64(cpu)]
		// Interrupts are left out: most are the benchmark's own loopback traffic.
		load.BusySeconds += times.User + times.Nice + times.System
		load.StealSeconds += times.Steal
	}
	return load
}

func (l CPUUsage) since(start CPUUsage) CPUUsage {
	return CPUUsage{
		BusySeconds:      l.BusySeconds - start.BusySeconds,
		StealSeconds:     l.StealSeconds - start.StealSeconds,
		ThrottledSeconds: l.ThrottledSeconds - start.ThrottledSeconds,
		SwappedBytes:     l.SwappedBytes - start.SwappedBytes,
	}
}

// CPUUsageDuring watches some of this machine's CPUs for a while.
func CPUUsageDuring(ctx context.Context, cpus []int, window time.Duration) CPUUsage {
	host := systemAt("/")
	start := host.load(cpus)
	select {
	case <-time.After(window):
	case <-ctx.Done():
	}
	return host.load(cpus).since(start)
}
