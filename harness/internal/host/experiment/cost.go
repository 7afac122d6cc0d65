package experiment

import (
	"cmp"
	"slices"

	"flightbench/harness/internal/host/results"
)

// These guesses are in seconds, and were fitted to the published run reference-1.0. A run
// in progress corrects them by its own pace.
const (
	containerSeconds = 0.42 // a sample's container, login and pauses
	processSeconds   = 0.13 // the same in the local runtime
	serverSeconds    = 3.7  // making a cluster and starting it
	restartSeconds   = 2.0  // restarting a server for a cold cache
	linkSeconds      = 2.5  // starting a link and measuring it
	// A sample of a short query makes about this many round trips, the login included.
	roundTrips = 12
)

// unknownCost stands in for a workload that states none.
var unknownCost = results.PerRow{WireBytes: 45, SampleMicroseconds: 0.9, LoadMicroseconds: 1.8}

func costOf(p results.Plan, c results.Case) (cost results.PerRow, fileBytes float64) {
	w := p.Workload(c.Workload)
	for _, file := range w.Files {
		fileBytes += float64(file.Bytes)
	}
	if !w.PerRow.Known() {
		return unknownCost, fileBytes
	}
	return w.PerRow, fileBytes
}

func startSeconds(p results.Plan) float64 {
	if p.Runtime == results.RuntimeLocal {
		return processSeconds
	}
	return containerSeconds
}

// SampleSeconds guesses how long one sample takes, from its start to the start of the next sample.
func SampleSeconds(p results.Plan, c results.Case, client results.Client) float64 {
	cost, _ := costOf(p, c)
	seconds := float64(c.Rows) * cost.SampleMicroseconds / 1e6 * cmp.Or(client.Effort, 1)
	if link, err := results.ParseLink(c.Network); err == nil && client.Check != results.CheckCount {
		const queries = 2
		seconds = max(seconds, queries*float64(c.Rows)*cost.WireBytes*8/link.BitsPerSecond)
		seconds += roundTrips * link.RoundTripSeconds
	}
	if c.Connections > 0 {
		const loginSeconds = 0.01
		seconds = float64(c.Connections)*(seconds+loginSeconds) + max(LoadSeconds, float64(c.Connections)*seconds/2)
	}
	if c.Cache == results.ColdCache {
		seconds += restartSeconds
	}
	return startSeconds(p) + seconds
}

// StagingSeconds guesses how long one server takes to be ready for a case, with or without loading its data.
func StagingSeconds(p results.Plan, c results.Case, loads bool) float64 {
	const fileBytesPerSecond = 30e6
	cost, fileBytes := costOf(p, c)
	// Working out the right answer takes about as long as half a sample.
	seconds := startSeconds(p) + float64(c.Rows)*cost.SampleMicroseconds/1e6/2
	if loads {
		seconds = serverSeconds + float64(c.Rows)*cost.LoadMicroseconds/1e6 + fileBytes/fileBytesPerSecond
	}
	if c.Linked() {
		seconds += linkSeconds
	}
	return seconds
}

// Seconds guesses how long a plan takes once its images are built.
func Seconds(p results.Plan) (seconds float64) {
	for _, cases := range Datasets(p) {
		for i, c := range cases {
			seconds += StagingSeconds(p, c, i == 0)
			for _, name := range c.Clients {
				seconds += float64(p.RoundsOf(c)) * SampleSeconds(p, c, p.Client(name))
			}
		}
	}
	return seconds * float64(len(p.Servers))
}

// LongestSeconds is Seconds if the rounds of every case are then doubled so many times.
func LongestSeconds(p results.Plan, doublings int) float64 {
	seconds := Seconds(p)
	p.Cases = slices.Clone(p.Cases)
	for range doublings {
		seconds += Seconds(p) // A doubling loads the data again, and repeats all rounds so far.
		for i, c := range p.Cases {
			p.Cases[i].AddedRounds += p.RoundsOf(c)
		}
	}
	return seconds
}
