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
	Program   string        `json:"program"`
	Arguments []string      `json:"arguments"`
	Stdin     []byte        `json:"stdin"`
	Timeout   time.Duration `json:"timeout"` // 0 for none
	// Helper names a program that Program will start, if any.
	Helper string `json:"helper"`
	// Watch names the CPUs whose usage is read.
	Watch []int `json:"watch"`
}

// An Outcome is how a command ended, and what the machine did meanwhile.
type Outcome struct {
	Stdout []byte `json:"stdout"`
	Stderr []byte `json:"stderr"`
	// Failure says how the program ended, unless that was with status 0.
	Failure     string `json:"failure"`
	TimedOut    bool   `json:"timed_out"`
	OutOfMemory bool   `json:"out_of_memory"`

	Started     time.Time `json:"started"`
	WallSeconds float64   `json:"wall_seconds"`
	// CPUSeconds is the program's whole life, and its children's.
	CPUSeconds float64   `json:"cpu_seconds"`
	CPUUsage   CPUUsage  `json:"cpu_usage"`
	Resources  Resources `json:"resources"`
}

// Supervise runs a command, and sleeps while it runs. The CPU usage is read just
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
	// Reading the programs through a storage driver in user space would count as another program's work.
	if err := readThrough(process.Path); err != nil {
		return Outcome{}, errors.Join(process.Err, err)
	}
	if command.Helper != "" {
		_ = exec.CommandContext(ctx, command.Helper, "--version").Run() // only to load its libraries
	}

	host := systemAt("/")
	killsBefore, usageBefore, started := host.cgroup().memoryKills(), host.cpuUsage(command.Watch), time.Now()
	if err := process.Start(); err != nil {
		return Outcome{}, err
	}
	err := process.Wait()
	outcome := Outcome{
		Started:     started,
		WallSeconds: time.Since(started).Seconds(),
		CPUUsage:    host.cpuUsage(command.Watch).since(usageBefore),
		CPUSeconds:  (process.ProcessState.UserTime() + process.ProcessState.SystemTime()).Seconds(),
		Resources:   host.resources(),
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
