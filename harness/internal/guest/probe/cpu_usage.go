package probe

import (
	"context"
	"os"
	"time"
)

// CPUUsage is what some CPUs, and the machine's swap, have done.
type CPUUsage struct {
	BusySeconds      float64 `json:"busy_seconds"`
	StealSeconds     float64 `json:"steal_seconds"`
	ThrottledSeconds float64 `json:"throttled_seconds"`
	SwappedBytes     int64   `json:"swapped_bytes"`
}

func (s system) cpuUsage(cpus []int) CPUUsage {
	swappedPages := s.number("proc/vmstat", "pswpin") + s.number("proc/vmstat", "pswpout")
	usage := CPUUsage{
		ThrottledSeconds: s.cgroup().throttledSeconds(),
		SwappedBytes:     swappedPages * int64(os.Getpagesize()),
	}
	stat, _ := s.proc.Stat()
	for _, cpu := range cpus {
		times := stat.CPU[int64(cpu)]
		// Interrupts are left out: most are the benchmark's own loopback traffic.
		usage.BusySeconds += times.User + times.Nice + times.System
		usage.StealSeconds += times.Steal
	}
	return usage
}

func (u CPUUsage) since(start CPUUsage) CPUUsage {
	return CPUUsage{
		BusySeconds:      u.BusySeconds - start.BusySeconds,
		StealSeconds:     u.StealSeconds - start.StealSeconds,
		ThrottledSeconds: u.ThrottledSeconds - start.ThrottledSeconds,
		SwappedBytes:     u.SwappedBytes - start.SwappedBytes,
	}
}

// CPUUsageDuring watches some of this machine's CPUs for a while.
func CPUUsageDuring(ctx context.Context, cpus []int, window time.Duration) CPUUsage {
	host := systemAt("/")
	start := host.cpuUsage(cpus)
	select {
	case <-time.After(window):
	case <-ctx.Done():
	}
	return host.cpuUsage(cpus).since(start)
}
