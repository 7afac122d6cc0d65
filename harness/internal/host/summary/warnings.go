package summary

import (
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

// Steal time and the CPU usage of other processes are shares of one CPU over a case's samples.
const (
	stealLimit      = 0.02
	otherUsageLimit = 0.10
	// That usage is a difference of counters that move in ticks of 10 ms, so a
	// sample can show this many seconds on an idle machine.
	otherUsageError = 0.02
)

// A Warning says why a figure may not be typical.
type Warning struct {
	// Topic is a few words, and Text continues from them.
	Topic, Text string
}

func (w Warning) String() string {
	return w.Topic + ": " + w.Text
}

type warnings []Warning

func (w *warnings) add(topic, format string, args ...any) {
	*w = append(*w, Warning{topic, fmt.Sprintf(format, args...)})
}

// Warnings lists what may have spoiled the run.
func Warnings(run results.Run) []Warning {
	cases := Cases(run)
	return slices.Concat(gaps(run, cases), caseWarnings(cases), disturbances(cases), machineWarnings(run.Environment))
}

// gaps warns of samples that are missing.
func gaps(run results.Run, cases []Case) (all warnings) {
	if planned := run.SampleCount(); len(run.Samples) < planned {
		all.add("Unfinished run", "it has %d of its %d samples. `bench -resume` takes the rest.",
			len(run.Samples), planned)
	}
	var short []string
	for _, c := range cases {
		if c.Observed.Failure != "" {
			all.add("Failed query", "%s could not be measured: %s", c.ID, c.Observed.Failure)
		}
		tooFew := false
		for _, client := range c.Clients {
			if failures := c.Failures(client); len(failures) > 0 {
				all.add("Failed samples", "%s", describeFailures(failures))
			}
			time := c.Time(client, c.ID.PrimaryMetrics()[0])
			tooFew = tooFew || time.N > 0 && !time.HasInterval()
		}
		if tooFew {
			short = append(short, c.ID.String())
		}
	}
	switch _, most := run.Plan.RoundsRange(); {
	case most < stats.MinRounds:
		all.add("Too few rounds", "the run has %s, and a 95%% interval needs %d. Any difference may be chance.",
			Rounds(run.Plan), stats.MinRounds)
	case len(short) > 0:
		all.add("Too few rounds", "a 95%% interval needs %d good samples of a client, and there are fewer in %s.",
			stats.MinRounds, strings.Join(short, ", "))
	}
	return all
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
	topic   string
	format  string // %s takes the cases
}

func disturbances(cases []Case) (all warnings) {
	for _, d := range []disturbance{
		{steal, "Steal time", "the hypervisor took CPU time from %s. Use a dedicated machine."},
		{otherUsage, "Other processes", "they used the benchmark's CPUs during %s. Stop them and run again."},
		{throttling, "Throttling", "a CPU quota held back %s. Lift the quota on the engine or the parent cgroup."},
		{swapping, "Swap", "the machine swapped during %s. Free some memory or turn swap off."},
		{driftAmong(len(cases)), "Drift",
			"the later rounds differ from the earlier rounds in %s. Speed-ups suffer less from this than times."},
	} {
		var affected []string
		for _, c := range cases {
			if extent := d.measure(c); extent != "" {
				affected = append(affected, fmt.Sprintf("%s (%s)", c.ID, extent))
			}
		}
		if len(affected) > 0 {
			all.add(d.topic, d.format, strings.Join(affected, ", "))
		}
	}
	return all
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

func otherUsage(c Case) string {
	return c.shareOver(otherUsageLimit, func(s results.Sample) float64 {
		return max(s.OtherCPUSeconds-otherUsageError, 0)
	})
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
