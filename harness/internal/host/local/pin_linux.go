package local

import (
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"
)

// startPinned starts a command on some CPUs, out of reach of the terminal's
// Ctrl-C. The command gets orphanSignal if this process dies. The channel
// delivers the result of Wait, and is then closed.
func startPinned(
	command *exec.Cmd, cpus cpuset.CPUSet, user *syscall.Credential, orphanSignal syscall.Signal,
) (<-chan error, error) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: user, Pdeathsig: orphanSignal}
	started, ended := make(chan error), make(chan error, 1)
	go func() {
		// A child inherits its affinity from the thread that starts it, and
		// counts as orphaned when that thread ends. Never unlocked, the thread
		// ends with this goroutine.
		runtime.LockOSThread()
		defer close(ended)
		var mask unix.CPUSet
		for _, cpu := range cpus.List() {
			mask.Set(cpu)
		}
		err := unix.SchedSetaffinity(0, &mask)
		if err == nil {
			err = command.Start()
		}
		started <- err
		if err == nil {
			ended <- command.Wait()
		}
	}()
	return ended, <-started
}
