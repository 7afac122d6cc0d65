//go:build !linux

package probe

import "github.com/prometheus/procfs"

func processCPUSeconds(stat procfs.ProcStat) float64 {
	return stat.CPUTime()
}
