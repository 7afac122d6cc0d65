//go:build integration && linux

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// statusField reads a line of /proc/PID/status. It is empty if the process is gone.
func statusField(pid int, name string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := regexp.MustCompile(`(?m)^` + name + `:\s*(\S+)`).FindSubmatch(status); match != nil {
		return string(match[1])
	}
	return ""
}

func isRunning(pid int) bool {
	state := statusField(pid, "State")
	return state != "" && state != "Z"
}

func childrenOf(parent int) (children []int) {
	entries, _ := filepath.Glob("/proc/[0-9]*")
	for _, entry := range entries {
		if pid, _ := strconv.Atoi(filepath.Base(entry)); statusField(pid, "PPid") == strconv.Itoa(parent) {
			children = append(children, pid)
		}
	}
	return children
}

// gatewayPID finds this cluster's gateway, as the postmaster's grandchild.
func (c *cluster) gatewayPID(t *testing.T) (found int) {
	t.Helper()
	eventually(t, "the gateway is running", func() bool {
		for _, child := range childrenOf(c.postmaster.Process.Pid) {
			for _, pid := range childrenOf(child) {
				if strings.HasPrefix(statusField(pid, "Name"), "arrow_flight") && isRunning(pid) {
					found = pid
				}
			}
		}
		return found != 0
	})
	return found
}

func statusBytes(t *testing.T, pid int, name string) int {
	t.Helper()
	kilobytes, err := strconv.Atoi(statusField(pid, name))
	require.NoError(t, err)
	return kilobytes << 10
}

func privateBytes(t *testing.T, pid int) int {
	t.Helper()
	return statusBytes(t, pid, "RssAnon")
}

func openDescriptors(t *testing.T, pid int) int {
	t.Helper()
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	require.NoError(t, err)
	return len(entries)
}
