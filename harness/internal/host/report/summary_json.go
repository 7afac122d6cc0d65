package report

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
	"flightbench/harness/internal/host/verdict"
)

// summaryFormat is raised only if a key changes its meaning or goes. docs/results.md describes the keys.
const summaryFormat = 2

type summaryJSON struct {
	Format int `json:"format"`
	// runJSON is nil beside a verdict on a table of figures.
	*runJSON
	Verdict *verdictJSON `json:"verdict,omitempty"`
}

type runJSON struct {
	Run      string            `json:"run"`
	Label    string            `json:"label,omitempty"`
	Complete bool              `json:"complete"`
	Rounds   int               `json:"rounds"`
	Setup    string            `json:"setting"`
	Cases    []caseJSON        `json:"cases"`
	Servers  []serverRatioJSON `json:"server_ratios"`
	Warnings []string          `json:"warnings"`
	Notes    []string          `json:"notes"`
}

type caseJSON struct {
	results.CaseID
	Rounds  int           `json:"rounds"`
	Failure string        `json:"failure,omitempty"`
	Plan    string        `json:"plan,omitempty"`
	Result  *results.Size `json:"result,omitempty"`
	Link    *results.Link `json:"link,omitempty"`
	Clients []clientJSON  `json:"clients"`
	// Fastest has the fastest standard client for each metric's key.
	Fastest map[string]string `json:"rivals"`
	Ratios  []ratioJSON       `json:"ratios"`
}

type clientJSON struct {
	Client   string                  `json:"client"`
	Class    results.Class           `json:"class"`
	Holds    string                  `json:"holds,omitempty"`
	Scans    []string                `json:"scans,omitempty"`
	Outcomes map[results.Status]int  `json:"outcomes"`
	Medians  map[string]estimateJSON `json:"medians"`
}

type ratioJSON struct {
	Metric results.Metric `json:"query"`
	Client string         `json:"client"`
	Over   string         `json:"over"`
	estimateJSON
	Outcome string `json:"outcome"`
}

type serverRatioJSON struct {
	results.CaseID
	ratioJSON
}

type estimateJSON struct {
	N      int     `json:"n"`
	Median float64 `json:"median"`
	// Low and High are null with too few samples for an interval.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// rounded keeps nine digits, which every architecture computes alike.
func rounded(x float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 9, 64), 64) // The number was just formatted.
	return short
}

func estimateOf(e stats.Estimate) estimateJSON {
	estimate := estimateJSON{N: e.N, Median: rounded(e.Median)}
	if e.HasInterval() {
		estimate.Low, estimate.High = new(rounded(e.Low)), new(rounded(e.High))
	}
	return estimate
}

func ratioOf(metric results.Metric, client, over string, speedup stats.Estimate) ratioJSON {
	outcome := "inconclusive"
	if speedup.Above(1) {
		outcome = "faster"
	} else if speedup.Below(1) {
		outcome = "slower"
	}
	return ratioJSON{metric, client, over, estimateOf(speedup), outcome}
}

func summarise(run results.Run) *runJSON {
	s := &runJSON{
		Run: run.ID, Label: run.Label, Complete: len(run.Samples) >= run.SampleCount(), Rounds: run.Plan.Rounds,
		Setup: Setup(run.Record), Servers: []serverRatioJSON{},
		Warnings: orEmpty(warningsOf(run)), Notes: orEmpty(runNotes(run)),
	}
	for _, c := range summary.Cases(run) {
		s.Cases = append(s.Cases, summariseCase(c))
	}
	for _, c := range verdict.BetweenServers(run) {
		ratio := ratioOf(c.Metric, c.Client, c.First.ID.Server, c.Change.Inverse())
		s.Servers = append(s.Servers, serverRatioJSON{c.Later.ID, ratio})
	}
	return s
}

func summariseCase(c summary.Case) caseJSON {
	s := caseJSON{
		CaseID: c.ID, Rounds: c.Rounds, Failure: c.Observed.Failure, Result: c.Observed.Result, Link: c.Observed.Link,
		Plan: c.Observed.Plan, Clients: []clientJSON{}, Fastest: map[string]string{}, Ratios: []ratioJSON{},
	}
	for _, client := range c.Clients {
		s.Clients = append(s.Clients, summariseClient(c, client))
	}
	for _, metric := range c.ID.PrimaryMetrics() {
		fastest := c.FastestStandard(metric, "")
		if fastest != "" {
			s.Fastest[metric.Key()] = fastest
		}
		for _, client := range c.RealClients() {
			for _, over := range c.Clients {
				wanted := over == fastest || c.Client(over).Reference || c.Class(client) == results.FlightClass
				if client == over || !wanted {
					continue
				}
				if speedup := c.Speedup(client, over, metric); speedup.N > 0 {
					s.Ratios = append(s.Ratios, ratioOf(metric, client, over, speedup))
				}
			}
		}
	}
	return s
}

func summariseClient(c summary.Case, client string) clientJSON {
	s := clientJSON{Client: client, Class: c.Class(client), Holds: c.Client(client).Holds}
	for _, samples := range scansOf(c, client) {
		s.Scans = append(s.Scans, samples[0].Scan)
	}
	s.Outcomes, s.Medians = map[results.Status]int{}, map[string]estimateJSON{}
	for _, sample := range c.Samples {
		if sample.Client == client {
			s.Outcomes[sample.Status]++
		}
	}
	for _, measurement := range results.Measurements() {
		if median := c.Median(client, measurement.Of); median.N > 0 {
			s.Medians[measurement.Name] = estimateOf(median)
		}
	}
	return s
}

func writeSummary(dir string, s summaryJSON) error {
	s.Format = summaryFormat
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(s); err != nil {
		return err
	}
	joined := func(object string) string { return lineBreak.ReplaceAllString(object, " ") }
	return writeFile(dir, summaryFile, innermostObject.ReplaceAllStringFunc(text.String(), joined))
}

// An object that holds no other goes on one line.
// JSON's strings have no line breaks, so these patterns cannot match inside a string.
var (
	innermostObject = regexp.MustCompile(`\{\n( +".*[^{\[\n]\n)+ +\}`)
	lineBreak       = regexp.MustCompile(`\n +`)
)
