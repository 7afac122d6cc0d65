// Package harness is the one implementation behind the Mage targets and the
// flightbench command.
package harness

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"flightbench/harness/internal/host/cli"
)

// repeatDelay ignores a duplicate of the first Ctrl-C: the terminal and a parent process may both send it.
const repeatDelay = 2 * time.Second

// Run carries out a command line of flightbench, such as {"bench", "-sizes=1M"},
// on the process's standard output and error. It cleans up and returns when the
// process is told to end. checkout is the folder that the program has just been
// built from, or empty for an installed program.
func Run(ctx context.Context, checkout string, args []string) error {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, endings...)
	defer stop()
	// A second signal ends the process at once, in case cleaning up hangs.
	defer context.AfterFunc(ctx, func() {
		time.Sleep(repeatDelay)
		stop()
	})()
	// A closed pipe would otherwise end the process with its containers running.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	return cli.Run(ctx, cli.Call{Args: args, Checkout: checkout, Stdout: os.Stdout, Stderr: os.Stderr})
}
