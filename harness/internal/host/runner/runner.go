package runner

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// A Runner adds to a run the samples that it lacks, and what the servers reveal. It never changes the plan.
type Runner struct {
	Runtime  Runtime
	Store    *results.Store
	Run      *results.Run
	Progress Progress
	// AdapterSource is the digest of our adapter's sources, for each server that was built from known ones.
	AdapterSource map[string]string
	// Profile adds to each case a sample of each client, of which only CPU profiles are kept.
	Profile bool

	// profileNotes are the reasons for missing profiles that the user has been told.
	profileNotes []string
	taken        map[Turn]bool
	forecast     forecast
}

// A Turn is one sample to take.
type Turn struct {
	Case   results.CaseID
	Round  int
	Client string
}

// Finish measures until the plan is done. A sample or a query that fails is stored as
// such, and is no error.
func (r *Runner) Finish(ctx context.Context) error {
	r.taken = map[Turn]bool{}
	for _, sample := range r.Run.Samples {
		r.taken[Turn{sample.Case(), sample.Round, sample.Client}] = true
	}
	datasets := experiment.Datasets(r.Run.Plan)
	for _, cases := range datasets {
		for i, c := range cases {
			r.expect(c, i == 0)
		}
	}
	for _, cases := range datasets {
		if err := r.finishDataset(ctx, cases); err != nil {
			return err
		}
	}
	return nil
}

// expect tells the forecast what is left of a case.
func (r *Runner) expect(c results.Case, loads bool) {
	p, pending := r.Run.Plan, r.pending(c)
	var seconds float64
	if len(pending) > 0 {
		seconds = float64(len(p.Servers)) * experiment.StagingSeconds(p, c, loads)
	}
	r.forecast.expect(c.ID(), seconds+r.guess(c, pending))
}

func (r *Runner) guess(c results.Case, turns []Turn) (seconds float64) {
	for _, turn := range turns {
		seconds += experiment.SampleSeconds(r.Run.Plan, c, r.Run.Plan.Client(turn.Client))
	}
	return seconds
}

// finishDataset measures the cases that share their data, on one fresh start of each server.
func (r *Runner) finishDataset(ctx context.Context, cases []results.Case) (err error) {
	plan := experiment.Under(r.Run.Plan, cases[0].Conditions)
	servers := map[string]*serverRunner{}
	for _, server := range r.Run.Plan.Servers {
		servers[server.Name] = &serverRunner{Runner: r, plan: plan, server: server}
	}
	defer func() {
		for _, s := range servers {
			err = errors.Join(err, s.close())
		}
	}()
	for _, c := range cases {
		if len(r.pending(c)) == 0 {
			continue
		}
		if err := r.finishCase(ctx, c, servers); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) finishCase(ctx context.Context, c results.Case, servers map[string]*serverRunner) error {
	// Every server says which clients it can serve before the order is drawn.
	for _, server := range r.Run.Plan.Servers {
		id := c.On(server.Name)
		if r.hasFailed(id) {
			continue
		}
		if err := r.absorb(id, servers[server.Name].stage(ctx, c)); err != nil {
			return err
		}
	}
	pending := r.pending(c)
	r.forecast.expect(c.ID(), r.guess(c, pending))
	for i, turn := range pending {
		if r.hasFailed(turn.Case) {
			continue
		}
		started := time.Now()
		if err := r.absorb(turn.Case, r.take(ctx, c, turn, servers[turn.Case.Server])); err != nil {
			return err
		}
		r.forecast.spend(c.ID(), r.guess(c, pending[i:i+1]), time.Since(started).Seconds())
	}
	r.forecast.expect(c.ID(), 0)
	if r.Profile {
		if err := r.profileCase(ctx, c, servers); err != nil {
			return err
		}
	}
	for _, s := range servers {
		if err := s.disconnect(); err != nil {
			return err
		}
	}
	return nil
}

// take stores one sample. It stops the server after a failure that may have
// left a query running or the buffers cold, and the next turn starts another.
func (r *Runner) take(ctx context.Context, c results.Case, turn Turn, s *serverRunner) error {
	if err := s.ready(ctx, c); err != nil {
		return err
	}
	r.Progress.Measuring(turn, r.Run.Plan.RoundsOf(c), r.forecast.estimate())
	sample, log, err := s.measure(ctx, turn)
	if err != nil {
		return err
	}
	if err := r.keep(sample, log); err != nil {
		return err
	}
	r.taken[turn] = true
	if sample.Status != results.OK && sample.Status != results.WrongAnswer {
		return s.close()
	}
	return nil
}

func (r *Runner) keep(sample results.Sample, log []byte) error {
	if err := r.Store.Append(sample); err != nil {
		return err
	}
	r.Run.Samples = append(r.Run.Samples, sample)
	if sample.Status == results.OK {
		return nil
	}
	path, err := r.Store.SaveLog(sample, log)
	r.Progress.Say(fmt.Sprintf("%s, round %d: %s %s: %s (see %s)",
		sample.Case(), sample.Round, sample.Client, sample.Status, sample.Detail, path))
	return err
}

// pending returns the turns of a case that have no sample yet, in order.
func (r *Runner) pending(c results.Case) []Turn {
	return slices.DeleteFunc(turns(r.Run.Record, c), func(turn Turn) bool { return r.taken[turn] })
}

// turns shuffles each round's clients, on all servers together, from the seed
// and the case alone. So a resumed or reproduced run has the same order.
func turns(record results.Record, c results.Case) []Turn {
	var oneRound, all []Turn
	observed := record.Observed.ByCase()
	for _, server := range record.Plan.Servers {
		for _, client := range observed[c.On(server.Name)].Serving(c) {
			oneRound = append(oneRound, Turn{Case: c.On(server.Name), Client: client})
		}
	}
	name := fnv.New64a()
	fmt.Fprint(name, c.Workload, c.Rows, c.Key())
	random := rand.New(rand.NewPCG(uint64(record.Plan.Seeds.Order), name.Sum64()))
	for round := 1; round <= record.Plan.RoundsOf(c); round++ {
		for _, i := range random.Perm(len(oneRound)) {
			all = append(all, Turn{oneRound[i].Case, round, oneRound[i].Client})
		}
	}
	return all
}

// DropDatabase removes from a running server the database that the run made
// there, if it made one. It goes on after Ctrl-C.
func (r *Runner) DropDatabase(ctx context.Context) (err error) {
	p := r.Run.Plan
	loads := slices.ContainsFunc(p.Workloads, func(w results.Workload) bool { return !w.Custom })
	if reached := len(r.Run.Observed.Servers) > 0; !p.External() || !loads || !reached {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(p.Timeout()+10*time.Second, 30*time.Second))
	defer cancel()
	testbed, err := r.Runtime.Start(ctx, TestbedSpec{Plan: p, Server: p.Servers[0]})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, testbed.Close()) }()
	job := protocol.Job{Server: testbed.Address(), Drop: &protocol.Drop{}}
	_, _, err = r.ask(ctx, testbed, "dropping the database", job, Files{})
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the server did not answer in time")
	}
	return err
}
