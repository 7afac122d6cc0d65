package summary

import (
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

// Steal time and other load are shares of one CPU over a case's samples.
const (
	stealLimit     = 0.02
	otherLoadLimit = 0.10
	// Other load is a difference of counters that move in ticks of 10 ms, so a
	// sample can show this many seconds of it on an idle machine.
	otherLoadError = 0.02
)

// Warnings says, a sentence or two each, what may have spoiled the run.
func Warnings(run results.Run) []string {
	cases := Cases(run)
	return slices.Concat(gaps(run, cases), caseWarnings(cases), disturbances(cases), machineWarnings(run.Environment))
}

// gaps warns of samples that are missing.
func gaps(run results.Run, cases []Case) []string {
	var warnings, short []string
	if planned := run.SampleCount(); len(run.Samples) < planned {
		warnings = append(warnings, fmt.Sprintf("The run is unfinished: it has %d of its %d samples.", len(run.Samples), planned))
	}
	for _, c := range cases {
		tooFew := false
		for _, client := range c.Clients {
			if failures := c.Failures(client); len(failures) > 0 {
				warnings = append(warnings, describeFailures(failures))
			}
			time := c.Time(client, results.ReusedConnection)
			tooFew = tooFew || time.N > 0 && !time.HasInterval()
		}
		if tooFew {
			short = append(short, c.ID.String())
		}
	}
	switch _, most := run.Plan.RoundsRange(); {
	case most < stats.MinRounds:
		warnings = append(warnings, fmt.Sprintf("Too few rounds for an interval: the run has %s, and a 95%% interval needs %d. Any difference shown may be chance.",
			Rounds(run.Plan), stats.MinRounds))
	case len(short) > 0:
		warnings = append(warnings, fmt.Sprintf("Too few rounds for an interval in %s: a 95%% interval needs %d good samples of a client.",
			strings.Join(short, ", "), stats.MinRounds))
	}
	return warnings
}

func describeFailures(failures []results.Sample) string {
	var statuses []string
	for _, failure := range failures {
		if !slices.Contains(statuses, string(failure.Status)) {
			statuses = append(statuses, string(failure.Status))
		}
	}
	first := failures[0]
	text := fmt.Sprintf("%s failed %d of its samples at %s (%s), and no figure includes those.",
		first.Client, len(failures), first.Case(), strings.Join(statuses, ", "))
	if first.Detail != "" {
		text += fmt.Sprintf(" Round %d: %s", first.Round, first.Detail)
	}
	return text
}

// A disturbance is something that happened to a case while it was measured.
type disturbance struct {
	// measure returns the extent, or "" if it is too little to matter.
	measure func(Case) string
	warning string // %s takes the cases
}

func disturbances(cases []Case) []string {
	var warnings []string
	for _, d := range []disturbance{
		{steal, "Steal time: the hypervisor took CPU time from %s. Use a dedicated machine."},
		{otherLoad, "Other load: other processes used the benchmark's CPUs during %s. Stop them and run again."},
		{throttling, "Throttling: a CPU quota held back %s. Lift the quota on the engine or the parent cgroup."},
		{swapping, "Swap: the machine swapped during %s. Free some memory or turn swap off."},
		{driftAmong(len(cases)), "Drift: the later rounds differ from the earlier ones in %s. Ratios suffer less from this than times."},
	} {
		var affected []string
		for _, c := range cases {
			if extent := d.measure(c); extent != "" {
				affected = append(affected, fmt.Sprintf("%s (%s)", c.ID, extent))
			}
		}
		if len(affected) > 0 {
			warnings = append(warnings, fmt.Sprintf(d.warning, strings.Join(affected, ", ")))
		}
	}
	return warnings
}

func (c Case) total(figure func(results.Sample) float64) float64 {
	total := 0.0
	for _, sample := range c.Samples {
		total += figure(sample)
	}
	return total
}

func (c Case) shareOver(limit float64, seconds func(results.Sample) float64) string {
	wall := c.total(func(s results.Sample) float64 { return s.WallSeconds })
	if wall == 0 || c.total(seconds) <= limit*wall {
		return ""
	}
	return fmt.Sprintf("%.0f%% of a CPU", 100*c.total(seconds)/wall)
}

func steal(c Case) string {
	return c.shareOver(stealLimit, func(s results.Sample) float64 { return s.StealSeconds })
}

func otherLoad(c Case) string {
	return c.shareOver(otherLoadLimit, func(s results.Sample) float64 { return max(s.OtherCPUSeconds-otherLoadError, 0) })
}

func throttling(c Case) string {
	if seconds := c.total(func(s results.Sample) float64 { return s.ThrottledSeconds }); seconds > 0 {
		return fmt.Sprintf("%.3g s", seconds)
	}
	return ""
}

func swapping(c Case) string {
	if bytes := c.total(func(s results.Sample) float64 { return float64(s.SwappedBytes) }); bytes > 0 {
		return FormatBytes(int64(bytes))
	}
	return ""
}
