package probe

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A Command is a program to run under the probe.
type Command struct {
	Program   string
	Arguments []string `json:",omitempty"`
	Stdin     []byte
	Timeout   time.Duration // 0 for none
	// Helper names a program that Program will start, if any.
	Helper string
	// Watch names the CPUs whose load is read.
	Watch []int
}

// An Outcome is how a command ended, and what the machine did meanwhile.
type Outcome struct {
	Stdout, Stderr []byte
	// Failure says how the program ended, unless that was with status 0.
	Failure     string
	TimedOut    bool
	OutOfMemory bool

	Started     time.Time
	WallSeconds float64
	// CPUSeconds is the program's whole life, and its children's.
	CPUSeconds  float64
	Load        CPUUsage
	Confinement Resources
}

// Supervise runs a command, and sleeps while it runs. The load is read just
// before and after, so the cost of starting a container is not part of it.
func Supervise(ctx context.Context, command Command) (Outcome, error) {
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, command.Timeout)
		defer cancel()
	}
	var stdout, stderr bytes.Buffer
	process := exec.CommandContext(ctx, command.Program, command.Arguments...)
	process.Stdin, process.Stdout, process.Stderr = bytes.NewReader(command.Stdin), &stdout, &stderr
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	killGroup := func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	process.Cancel = killGroup
	process.WaitDelay = time.Second
	// Reading the programs through a storage driver in user space would count as other load.
	if err := readThrough(process.Path); err != nil {
		return Outcome{}, errors.Join(process.Err, err)
	}
	if command.Helper != "" {
		_ = exec.CommandContext(ctx, command.Helper, "--version").Run() // only to load its libraries
	}

	host := systemAt("/")
	killsBefore, loadBefore, started := host.cgroup().memoryKills(), host.load(command.Watch), time.Now()
	if err := process.Start(); err != nil {
		return Outcome{}, err
	}
	err := process.Wait()
	outcome := Outcome{
		Started:     started,
		WallSeconds: time.Since(started).Seconds(),
		Load:        host.load(command.Watch).since(loadBefore),
		CPUSeconds:  (process.ProcessState.UserTime() + process.ProcessState.SystemTime()).Seconds(),
		Confinement: host.confinement(),
		OutOfMemory: host.cgroup().memoryKills() > killsBefore,
		Stdout:      stdout.Bytes(),
		Stderr:      stderr.Bytes(),
	}
	if err != nil {
		_ = killGroup() // children of a crashed program; usually there are none
		outcome.Failure = err.Error()
		outcome.TimedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
	}
	return outcome, nil
}

// readThrough brings a file into the page cache.
func readThrough(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}
