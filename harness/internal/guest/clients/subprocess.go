package clients

import (
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pipeBytes is how much of its rows a subprocess can write before this process must read them.
const pipeBytes = 1 << 20

// A subprocess is a client's program. This process sleeps while the program is on the clock.
type subprocess struct {
	command *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.ReadCloser
}

func (s *subprocess) start(command *exec.Cmd) (err error) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s.stdin, err = command.StdinPipe()
	if err != nil {
		return err
	}
	s.stdout, err = command.StdoutPipe()
	if err != nil {
		return err
	}
	// A larger pipe only makes verifying quicker, so a failure does not matter.
	if raw, err := s.stdout.(*os.File).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeBytes) })
	}
	if err := command.Start(); err != nil {
		return err
	}
	s.command = command
	return nil
}

func (s *subprocess) process() int { return s.command.Process.Pid }

// close ends the program's input, and gives the program a moment to log out.
func (s *subprocess) close(context.Context) {
	if s.command == nil || s.command.ProcessState != nil {
		return
	}
	s.stdin.Close()
	defer time.AfterFunc(2*time.Second, func() { _ = s.command.Process.Kill() }).Stop()
	_ = s.command.Wait() // ProcessState has the outcome
}
