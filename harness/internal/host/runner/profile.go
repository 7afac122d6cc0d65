package runner

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
)

// profileCase takes one more sample of each client on each server, and keeps only its CPU profiles.
func (r *Runner) profileCase(ctx context.Context, c results.Case, servers map[string]*serverRunner) error {
	for _, turn := range turns(r.Run.Record, c) {
		if turn.Round > 1 {
			break
		}
		r.Progress.Say(fmt.Sprintf("%s: profiling %s", turn.Case, turn.Client))
		if err := r.absorb(turn.Case, servers[turn.Case.Server].profile(ctx, c, turn)); err != nil {
			return err
		}
	}
	return nil
}

func (s *serverRunner) profile(ctx context.Context, c results.Case, turn Turn) error {
	if err := s.ready(ctx, c); err != nil {
		return err
	}
	client := s.plan.Client(turn.Client)
	var stops []func()
	if !s.plan.External() && !needsSender(client) {
		stops = append(stops, s.startProfiler(ctx, turn, "backend.perf", s.profileBackend))
		observed, _ := s.Run.Observed.Server(s.server.Name)
		if client.Class == results.FlightClass && observed.Adapter.Name == results.BuiltinAdapter {
			stops = append(stops, s.startProfiler(ctx, turn, "gateway.pprof", s.profileGateway))
		}
	}
	job, farEnd := s.measureJob(turn)
	job.Profile = true
	tried, err := s.attempt(ctx, client, job, farEnd)
	for _, stop := range slices.Backward(stops) {
		stop()
	}
	if err != nil {
		return err
	}
	answer, failure := readAnswer(tried.outcome)
	if _, err := tried.status(answer, failure, s.plan.Timeout()); err != nil {
		s.Progress.Say(fmt.Sprintf("%s: the profiled sample of %s failed: %v", turn.Case, turn.Client, err))
		return s.close()
	}
	if len(answer.Sample.Profile) == 0 { // Only clients in Go have one.
		return nil
	}
	path, err := s.Store.ProfilePath(turn.Case, turn.Client, "client.pprof")
	if err != nil {
		return err
	}
	return results.ReplaceFile(path, answer.Sample.Profile)
}

// A profiler starts to record a part of the server. The profile is in the file at path once stop has returned.
type profiler func(ctx context.Context, path string) (stop func() error, err error)

// startProfiler tells the user of a profiler that fails, which costs only that profile.
func (s *serverRunner) startProfiler(ctx context.Context, turn Turn, suffix string, start profiler) (stop func()) {
	report := func(err error) {
		if err == nil || ctx.Err() != nil {
			return
		}
		if line := fmt.Sprintf("There is no %s: %v", suffix, err); !slices.Contains(s.profileNotes, line) {
			s.profileNotes = append(s.profileNotes, line)
			s.Progress.Say(line)
		}
	}
	path, err := s.Store.ProfilePath(turn.Case, turn.Client, suffix)
	var end func() error
	if err == nil {
		end, err = start(ctx, path)
	}
	if err != nil {
		return func() { report(err) }
	}
	return func() { report(end()) }
}

func (s *serverRunner) profileGateway(ctx context.Context, path string) (func() error, error) {
	stream, err := s.testbed.ProbeServer(ctx, "profile")
	if err != nil {
		return nil, err
	}
	var answer probe.GatewayProfile
	answers := json.NewDecoder(stream)
	if err := answers.Decode(&answer); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return func() error {
		defer stream.Close()
		if _, err := io.WriteString(stream, "\n"); err != nil {
			return err
		}
		if err := answers.Decode(&answer); err != nil {
			return err
		}
		if answer.Error != "" {
			return errors.New(answer.Error)
		}
		return results.ReplaceFile(path, answer.Profile)
	}, nil
}

// profileBackend has this machine's perf follow the postmaster, and so every backend that starts from now on.
func (s *serverRunner) profileBackend(ctx context.Context, path string) (func() error, error) {
	pid, err := s.testbed.ServerPID(ctx)
	if err != nil {
		return nil, err
	}
	// perf records for as long as cat runs, and starts cat only when it is ready.
	perf := build.Command(ctx, "perf", "record", "--output="+path, "--pid="+strconv.Itoa(pid), "--", "cat")
	var complaints strings.Builder
	perf.Stderr = &complaints
	cat, err := StartPiped(perf)
	if err != nil {
		return nil, err
	}
	stop := func() error {
		if err := cat.Close(); err != nil {
			return fmt.Errorf("perf: %w\n%s", err, build.Tail(complaints.String()))
		}
		return nil
	}
	_, err = io.WriteString(cat, "\n")
	if err == nil {
		_, err = bufio.NewReader(cat).ReadByte()
	}
	if err != nil {
		return nil, errors.Join(stop(), err)
	}
	return stop, nil
}
