package clients

import (
	"fmt"
	"os"

	"github.com/prometheus/procfs"
)

// thisProcess is embedded by the clients that are written in Go.
type thisProcess struct{}

func (thisProcess) process() int { return os.Getpid() }

// peakMemory returns a process's largest resident size, less its code and other mapped files.
func peakMemory(pid int) (int64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, fmt.Errorf("read the client's peak memory: %w", err)
	}
	status, err := process.NewStatus()
	return int64(status.VmHWM - status.RssFile), err
}
