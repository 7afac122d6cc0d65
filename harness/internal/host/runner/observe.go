package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

func (s *serverRunner) observeServer(info protocol.ServerInfo) results.ObservedServer {
	adapter := results.Adapter{Name: info.Adapter.Name, Version: info.Adapter.Version}
	switch {
	case adapter.Name == protocol.UnknownAdapter && s.server.Adapter != "":
		adapter.Name, adapter.Version, _ = strings.Cut(s.server.Adapter, "@")
	case adapter.Name == protocol.BuiltinAdapter:
		adapter.Source = s.AdapterSource[s.server.Name]
	}
	return results.ObservedServer{Name: s.server.Name, Postgres: info.Version, Adapter: adapter}
}

// recordServer refuses a server that differs from that of the earlier samples.
func (s *serverRunner) recordServer(now results.ObservedServer) error {
	servers := &s.Run.Observed.Servers
	i := slices.IndexFunc(*servers, func(other results.ObservedServer) bool { return other.Name == now.Name })
	if i < 0 {
		i, *servers = len(*servers), append(*servers, now)
	}
	then := (*servers)[i]
	if len(s.Run.Samples) > 0 && (then.Postgres != now.Postgres || then.Adapter != now.Adapter) {
		return errors.New("the server's version or adapter is not that of the earlier samples: start a new run")
	}
	(*servers)[i] = now
	if env := &s.Run.Environment; i == 0 {
		env.Postgres.Version, env.Adapter, env.ServerResources = now.Postgres, now.Adapter, now.Resources
	}
	return nil
}

func (s *serverRunner) observeCase(c results.Case) results.ObservedCase {
	observed := results.ObservedCase{
		CaseID:         c.On(s.server.Name),
		Notes:          s.prepared.Notes,
		Plan:           s.prepared.Plan,
		Result:         &results.Size{Rows: s.prepared.Expected.Rows, Bytes: s.prepared.ArrowBytes},
		Settings:       settings(s.session.Settings),
		FlightSettings: settings(s.session.FlightSettings),
	}
	for _, name := range c.Clients {
		if reason := experiment.Unfit(s.plan.Client(name), s.prepared, s.adapter); reason != "" {
			skip := results.Skip{Client: name, Workload: c.Workload, Server: s.server.Name, Reason: reason}
			observed.Skipped = append(observed.Skipped, skip)
		}
	}
	return observed
}

func settings(reported []protocol.Setting) (all []results.Setting) {
	for _, setting := range reported {
		all = append(all, results.Setting(setting))
	}
	return all
}

// observedCase returns the record of a case, and adds it if there is none.
func (r *Runner) observedCase(id results.CaseID) *results.ObservedCase {
	cases := &r.Run.Observed.Cases
	i := slices.IndexFunc(*cases, func(c results.ObservedCase) bool { return c.CaseID == id })
	if i < 0 {
		i, *cases = len(*cases), append(*cases, results.ObservedCase{CaseID: id})
	}
	return &(*cases)[i]
}

// recordCase refuses to add samples of another result, or under other settings, to a case that has some.
func (s *serverRunner) recordCase(now results.ObservedCase) error {
	then := s.observedCase(now.CaseID)
	started := slices.ContainsFunc(s.Run.Samples, func(sample results.Sample) bool { return sample.Case() == now.CaseID })
	switch {
	case !started || then.Result == nil:
	case then.Result.Rows != now.Result.Rows && s.prepared.Check != protocol.CheckNone:
		return fmt.Errorf("the result has %d rows, and had %d in the earlier samples: start a new run",
			now.Result.Rows, then.Result.Rows)
	case !slices.Equal(then.Settings, now.Settings):
		return errors.New("the settings in force are not those of the earlier samples: start a new run")
	}
	*then = now
	if postgres := &s.Run.Environment.Postgres; postgres.Settings == nil { // The first case that works sets them.
		postgres.Settings = now.Settings
	}
	return nil
}

// readBack compares the resources in force with those asked for: Docker drops a limit
// that the kernel lacks with no more than a warning.
func (r *Runner) readBack(side string, asked results.Resources, actual probe.Resources) (results.Resources, error) {
	note := func(format string) {
		if text := fmt.Sprintf(format, side); !slices.Contains(r.Run.Environment.NotIsolated, text) {
			r.Run.Environment.NotIsolated = append(r.Run.Environment.NotIsolated, text)
		}
	}
	if actual.CPUs != asked.CPUs {
		return results.Resources{}, fmt.Errorf("the %s runs on CPUs %s, not on %s as asked: "+
			"enable the cpuset controller for the engine, or use -runtime=local",
			side, actual.CPUs, asked.CPUs)
	}
	if actual.MemoryBytes == 0 || actual.MemoryBytes > asked.MemoryBytes {
		note("The %s's memory was not capped.")
	}
	if actual.MaySwap {
		note("The %s was allowed to swap.")
	}
	return results.Resources{CPUs: actual.CPUs, MemoryBytes: actual.MemoryBytes}, nil
}
