// Command flightbench-probe runs the probe where the harness cannot: inside a
// container, or on the CPUs of one side.
//
//	machine            describe the machine
//	calibrate CPU CPU  measure the machine's costs, on a CPU of the server and a CPU of the client
//	supervise          run the probe.Command on stdin
//	watch PID ADDRESS  meter the server, as probe.Watch describes
//	evict DATADIR      drop the server's tables from the page cache, and print a probe.Eviction
//	profile DATADIR    record a CPU profile of the gateway, as probe.ProfileGateway describes
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"flightbench/harness/internal/guest/probe"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "flightbench-probe:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "machine":
		machine, err := probe.ReadMachineInfo()
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(machine)
	case len(args) == 3 && args[0] == "calibrate":
		return calibrate(args[1], args[2])
	case len(args) == 1 && args[0] == "supervise":
		return supervise()
	case len(args) == 2 && args[0] == "evict":
		return json.NewEncoder(os.Stdout).Encode(probe.Evict(args[1]))
	case len(args) == 2 && args[0] == "profile":
		return probe.ProfileGateway(args[1], os.Stdin, os.Stdout)
	case len(args) == 3 && args[0] == "watch":
		pid, err := strconv.Atoi(args[1])
		if err != nil {
			return err
		}
		return probe.Watch(pid, args[2], os.Stdin, os.Stdout)
	}
	return errors.New("usage: machine | calibrate CPU CPU | supervise | watch PID ADDRESS | evict DATADIR | " +
		"profile DATADIR")
}

func calibrate(server, client string) error {
	serverCPU, serverErr := strconv.Atoi(server)
	clientCPU, clientErr := strconv.Atoi(client)
	if err := errors.Join(serverErr, clientErr); err != nil {
		return err
	}
	measured, err := probe.Calibrate(serverCPU, clientCPU)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(measured)
}

func supervise() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var command probe.Command
	if err := json.NewDecoder(os.Stdin).Decode(&command); err != nil {
		return fmt.Errorf("read the command: %w", err)
	}
	outcome, err := probe.Supervise(ctx, command)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(outcome)
}
