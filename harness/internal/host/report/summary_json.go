package report

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// summaryFormat is raised only if a key changes its meaning or goes. docs/results.md describes the keys.
const summaryFormat = 1

type summaryJSON struct {
	Format int `json:"format"`
	// runJSON is nil beside a verdict on a typed table.
	*runJSON
	Verdict *verdictJSON `json:"verdict,omitempty"`
}

type runJSON struct {
	Run      string            `json:"run"`
	Complete bool              `json:"complete"`
	Rounds   int               `json:"rounds"`
	Setting  string            `json:"setting"`
	Cases    []caseJSON        `json:"cases"`
	Servers  []serverRatioJSON `json:"server_ratios"`
	Warnings []string          `json:"warnings"`
	Notes    []string          `json:"notes"`
}

type caseJSON struct {
	results.CaseID
	Rounds  int           `json:"rounds"`
	Result  *results.Size `json:"result,omitempty"`
	Link    *results.Link `json:"link,omitempty"`
	Clients []clientJSON  `json:"clients"`
	// Rivals has the fastest ordinary client at each query.
	Rivals map[string]string `json:"rivals"`
	Ratios []ratioJSON       `json:"ratios"`
}

type clientJSON struct {
	Client   string                  `json:"client"`
	Class    results.Class           `json:"class"`
	Outcomes map[results.Status]int  `json:"outcomes"`
	Medians  map[string]estimateJSON `json:"medians"`
}

type ratioJSON struct {
	Query  string `json:"query"`
	Client string `json:"client"`
	Over   string `json:"over"`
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
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 9, 64), 64) // it was just formatted
	return short
}

func estimateOf(e stats.Estimate) estimateJSON {
	estimate := estimateJSON{N: e.N, Median: rounded(e.Median)}
	if e.HasInterval() {
		estimate.Low, estimate.High = new(rounded(e.Low)), new(rounded(e.High))
	}
	return estimate
}

func ratioOf(query results.Metric, client, over string, speedup stats.Estimate) ratioJSON {
	outcome := "inconclusive"
	if certainlyAhead(speedup) {
		outcome = "faster"
	} else if certainlyAhead(speedup.Inverse()) {
		outcome = "slower"
	}
	return ratioJSON{queryKey(query), client, over, estimateOf(speedup), outcome}
}

func summarise(run results.Run) *runJSON {
	cases := summary.Cases(run)
	s := &runJSON{
		Run: run.ID, Complete: len(run.Samples) >= run.SampleCount(), Rounds: run.Plan.Rounds, Setting: strings.TrimSuffix(setting(run.Record), "."),
		Servers: []serverRatioJSON{}, Warnings: append([]string{}, summary.Warnings(run)...), Notes: append([]string{}, runNotes(run)...),
	}
	for _, c := range cases {
		s.Cases = append(s.Cases, summariseCase(c))
	}
	for _, pair := range serverPairs(run.Plan, cases) {
		for _, client := range pair.clients() {
			for _, query := range pair.other.ID.PrimaryMetrics() {
				if speedup := pair.other.SpeedupOver(pair.first, client, query); speedup.N > 0 {
					s.Servers = append(s.Servers, serverRatioJSON{pair.other.ID, ratioOf(query, client, pair.first.ID.Server, speedup)})
				}
			}
		}
	}
	return s
}

func summariseCase(c summary.Case) caseJSON {
	s := caseJSON{CaseID: c.ID, Rounds: c.Rounds, Result: c.Observed.Result, Link: c.Observed.Link, Clients: []clientJSON{}, Rivals: map[string]string{}, Ratios: []ratioJSON{}}
	for _, client := range c.Clients {
		s.Clients = append(s.Clients, summariseClient(c, client))
	}
	for _, query := range c.ID.PrimaryMetrics() {
		rival := c.FastestStandard(query)
		if rival != "" {
			s.Rivals[queryKey(query)] = rival
		}
		for _, client := range c.Contenders() {
			for _, over := range c.Clients {
				wanted := over == rival || c.Client(over).Reference || c.Class(client) == results.FlightClass
				if client == over || !wanted {
					continue
				}
				if speedup := c.Speedup(client, over, query); speedup.N > 0 {
					s.Ratios = append(s.Ratios, ratioOf(query, client, over, speedup))
				}
			}
		}
	}
	return s
}

func summariseClient(c summary.Case, client string) clientJSON {
	s := clientJSON{Client: client, Class: c.Class(client), Outcomes: map[results.Status]int{}, Medians: map[string]estimateJSON{}}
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
	return writeFile(dir, summaryFile, innermostObject.ReplaceAllStringFunc(text.String(), func(object string) string {
		return lineBreak.ReplaceAllString(object, " ")
	}))
}

// An object that holds no other goes on one line. JSON's strings have no line breaks, so these cannot match inside one.
var (
	innermostObject = regexp.MustCompile(`\{\n( +".*[^{\[\n]\n)+ +\}`)
	lineBreak       = regexp.MustCompile(`\n +`)
)
