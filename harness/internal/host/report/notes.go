package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

// legend says what was measured and how to read the figures.
func legend(run results.Run) string {
	return fmt.Sprintf("%s %s A speed-up is another client's time over this one's in the same round, so above 1× is faster.%s",
		describeServers(run.Record), statistic(run.Plan), limitTerms(run.Plan))
}

func limitTerms(p results.Plan) string {
	var terms []string
	for _, client := range p.Clients {
		if client.Class == results.BaselineClass {
			terms = append(terms, client.Name+" is "+client.Summary)
		}
	}
	if len(terms) == 0 {
		return ""
	}
	return " A limit is no client, but one part of the work alone: " + strings.Join(terms, "; ") + "."
}

func statistic(p results.Plan) string {
	if !hasIntervals(p) {
		return fmt.Sprintf("Figures are medians of %s, too few for an interval.", roundsOf(p))
	}
	return fmt.Sprintf("Figures are medians of %s, with 95%% intervals in brackets.", roundsOf(p))
}

func hasIntervals(p results.Plan) bool {
	_, most := p.RoundsRange()
	return most >= stats.MinRounds
}

func roundsOf(p results.Plan) string {
	if rounds := summary.Rounds(p); rounds != "1" {
		return rounds + " rounds"
	}
	return "1 round"
}

// runNotes says what this run left out or could not check.
func runNotes(run results.Run) []string {
	notes, seen := slices.Concat(skipNotes(run.Skips()), run.Environment.NotIsolated), map[string]bool{}
	cases := run.Observed.Cases
	settingsDiffer := slices.ContainsFunc(cases, func(c results.ObservedCase) bool {
		return !slices.Equal(c.FlightSettings, cases[0].FlightSettings)
	})
	if len(cases) > 0 && !settingsDiffer {
		notes = append(notes, flightSettingsNote(cases[0])...)
	}
	for _, c := range cases {
		own := c.Notes
		if settingsDiffer {
			own = slices.Concat(own, flightSettingsNote(c))
		}
		for _, note := range own {
			// The sizes of one workload mostly share their notes.
			if note = "In " + onServer(c.Workload, c.Server) + ": " + note; !seen[note] {
				notes, seen[note] = append(notes, note), true
			}
		}
	}
	return slices.Concat(notes, conditionNotes(run), addedRoundsNote(run.Plan))
}

func addedRoundsNote(p results.Plan) []string {
	var added []string
	for _, c := range p.Cases {
		if c.AddedRounds > 0 {
			added = append(added, fmt.Sprintf("%d in %s", c.AddedRounds, c.ID()))
		}
	}
	if len(added) == 0 {
		return nil
	}
	return []string{"Rounds were added where a verdict was still open: " + strings.Join(added, ", ") + "."}
}

func onServer(text, server string) string {
	return text + results.CaseID{Server: server}.Qualifiers()
}

func flightSettingsNote(c results.ObservedCase) []string {
	var settings []string
	for _, setting := range c.FlightSettings {
		settings = append(settings, setting.Name+"="+setting.Value)
	}
	if len(settings) == 0 {
		return nil
	}
	return []string{"Unlike the ordinary sessions, Flight's had " + strings.Join(settings, ", ") + "."}
}

func conditionNotes(run results.Run) (notes []string) {
	splitsScans := func(client results.Client) bool { return slices.Contains(client.Needs, results.NeedsPlainScan) }
	shares := func(c results.Case) bool { return c.SharedCPUs }
	heldBack := func(c results.Case) bool {
		return experiment.CPUs(experiment.Under(run.Plan, c.Conditions).ServerResources).Size() == 1 &&
			slices.ContainsFunc(c.Clients, func(name string) bool { return splitsScans(run.Plan.Client(name)) })
	}
	where := ""
	if slices.ContainsFunc(run.Plan.Cases, shares) {
		both := experiment.Under(run.Plan, results.Conditions{SharedCPUs: true}).ServerResources.CPUs
		notes, where = append(notes, "Under shared CPUs, the server and the client both ran on CPUs "+both+"."), " in the other cases"
	}
	if slices.ContainsFunc(run.Plan.Cases, heldBack) {
		notes = append(notes, "The server had one CPU"+where+", so parallel rivals were not able to show their strength.")
	}
	if i := slices.IndexFunc(run.Observed.Cases, func(c results.ObservedCase) bool { return c.Link != nil }); i >= 0 {
		note := "A link is a relay that delays and paces bytes, with no loss and no slow start. Its CPU time counts as neither side's"
		if run.Observed.Cases[i].Link.RelaySharesCPUs {
			note += ", but it had no core of its own, and took turns with them"
		}
		notes = append(notes, note+".")
	}
	if slices.ContainsFunc(run.Plan.Cases, func(c results.Case) bool { return c.Network == results.UnixNetwork }) {
		notes = append(notes, "Under unix, the ordinary clients used a Unix socket. Flight stayed on loopback TCP.")
	}
	if slices.ContainsFunc(run.Samples, func(s results.Sample) bool { return s.Encryption == results.Encrypted && !s.TLS }) {
		notes = append(notes, "TLS was in use; samples.csv says for which clients.")
	}
	return notes
}

// skipNotes gives one note for each client and reason.
func skipNotes(skips []results.Skip) []string {
	var reasons []results.Skip
	workloads := map[results.Skip][]string{}
	for _, skip := range skips {
		reason := results.Skip{Client: skip.Client, Reason: skip.Reason}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		if where := onServer(skip.Workload, skip.Server); skip.Workload != "" && !slices.Contains(workloads[reason], where) {
			workloads[reason] = append(workloads[reason], where)
		}
	}
	var notes []string
	for _, reason := range reasons {
		where := ""
		if len(workloads[reason]) > 0 {
			where = " in " + strings.Join(workloads[reason], ", ")
		}
		notes = append(notes, fmt.Sprintf("%s was skipped%s: %s.", reason.Client, where, strings.TrimSuffix(reason.Reason, ".")))
	}
	return notes
}

// methodNotes says what a reader must know before quoting a figure.
func methodNotes(run results.Run) []string {
	notes := []string{
		"A sample is a fresh process that connects and runs its query twice. The first query is what a script pays, and what Apache published; " +
			"the second is what a connection pool pays. Neither includes connecting.",
		"A sample counts only if its row count and checksum match what SQL computed on the server.",
		"Tables that flightbench loads are vacuumed, frozen and prewarmed. The published procedure does none of that.",
		"CPU time covers both queries, and the server's includes the adapter. Memory is the peak, without program code or shared buffers.",
	}
	if run.Environment.Protocol == 1 {
		notes = append(notes, "The clients were those of release 1.0.0. With them the server's CPU time also includes logins and checkpoints, "+
			"and the settings are the server's own, without any that a workload set for its database.")
	}
	var unparsed []string
	for _, client := range run.Plan.Clients {
		if client.LeavesText {
			unparsed = append(unparsed, client.Name)
		}
	}
	if len(unparsed) > 0 {
		notes = append(notes, "The values that "+strings.Join(unparsed, " and ")+" read stay text, which is less work than ending with typed columns.")
	}
	if slices.ContainsFunc(run.Plan.Clients, func(client results.Client) bool { return client.Class == results.BaselineClass }) {
		notes = append(notes, `What a client "takes" is its time over a limit's.`)
	}
	return notes
}

func clientNotes(run results.Run) []string {
	var notes []string
	for _, client := range run.Plan.Clients {
		note := client.Name + ": " + cmp.Or(client.Summary, "not described")
		if client.Class == results.UnknownClass {
			note += "; its protocol is not known, so it is nobody's rival"
		}
		notes = append(notes, note)
	}
	return notes
}
