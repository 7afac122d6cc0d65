package summary

import (
	"cmp"
	"slices"

	"flightbench/harness/internal/host/results"
)

// HasSteady reports whether any sample of the case timed further queries.
func (c Case) HasSteady() bool {
	return slices.ContainsFunc(c.Samples, func(s results.Sample) bool { return s.SteadySeconds > 0 })
}

// SteadyState returns the case with each sample's steady-state median, if any, as its time on a reused connection.
func (c Case) SteadyState() Case {
	samples := slices.Clone(c.Samples)
	c.Samples, c.byClient = samples, map[string][]results.Sample{}
	for i, sample := range samples {
		samples[i].Seconds = cmp.Or(sample.SteadySeconds, sample.Seconds)
		c.byClient[sample.Client] = append(c.byClient[sample.Client], samples[i])
	}
	return c
}
