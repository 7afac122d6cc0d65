// Package doctor checks whether a machine, and a running server, can give trustworthy figures.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/local"
	"flightbench/harness/internal/protocol"
)

// A finding with a fix is a warning. Any other finding is good news.
type finding struct{ text, fix string }

// A checklist prints findings as they are made.
type checklist struct{ out io.Writer }

func (c checklist) add(f finding) {
	if f.fix == "" {
		fmt.Fprintf(c.out, "ok       %s\n", f.text)
	} else {
		fmt.Fprintf(c.out, "warning  %s\n         fix: %s\n", f.text, f.fix)
	}
}

func (c checklist) ok(text string)        { c.add(finding{text: text}) }
func (c checklist) warn(text, fix string) { c.add(finding{text, fix}) }

// Run prints its findings and leaves nothing behind. It fails only if no benchmark could run at all, or if the given
// server refuses a login.
func Run(ctx context.Context, server protocol.Server, out io.Writer) error {
	c := checklist{out}
	if !build.Installed("go") {
		c.warn("Go is not on PATH", "install Go, unless this command came from a release archive")
	}
	machine, here, engineErr := c.checkEngine(ctx)

	host, localErr := local.New(ctx, 0, protocol.Server{}, io.Discard)
	switch {
	case localErr == nil:
		c.ok("-runtime=local can use " + host.Postgres.Version)
	case engineErr == nil:
		c.ok("-runtime=local is not needed, and would fail: " + localErr.Error())
	default:
		c.warn("-runtime=local cannot replace Docker", localErr.Error())
	}
	if engineErr != nil && localErr == nil {
		machine, here, localErr = host.QuickMachineInfo()
	}
	if len(machine.Cores) > 0 {
		c.checkDefaultPlan(ctx, machine)
		c.checkMachine(machine)
	}
	if here {
		const window = time.Second
		c.checkCPUUsage(probe.CPUUsageDuring(ctx, machine.CPUs().List(), window), window)
		c.checkDisk(build.ScratchDir())
	} else if engineErr == nil {
		c.ok("the engine is on another machine, so only a run's report can show its CPU governor and CPU usage")
	}

	var refused error
	if server.URL != "" {
		for _, login := range checkServer(ctx, server) {
			c.add(login)
			if login.fix != "" {
				refused = errors.New("that server cannot be measured until its logins are fixed")
			}
		}
	}
	if engineErr != nil && localErr != nil {
		return errors.New("no benchmark can run here until Docker or the local runtime is fixed")
	}
	return refused
}
