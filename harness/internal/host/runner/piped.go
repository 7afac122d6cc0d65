package runner

import (
	"errors"
	"io"
	"os/exec"
)

// StartPiped starts a command. The result writes to its input and reads its output.
// Closing the result ends the input, and waits for the command.
func StartPiped(command *exec.Cmd) (io.ReadWriteCloser, error) {
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return piped{output, input, command}, command.Start()
}

type piped struct {
	io.Reader
	io.WriteCloser
	command *exec.Cmd
}

func (p piped) Close() error {
	return errors.Join(p.WriteCloser.Close(), p.command.Wait())
}
