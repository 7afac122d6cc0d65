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
	return joinSentences(describeServers(run.Record), statistic(run.Plan),
		"A speed-up is another client's time divided by this client's in the same round, so above 1× is faster.",
		"A standard client uses PostgreSQL's own protocol.", holdings(run.Plan), baselineTerms(run.Plan))
}

// measuredClients leaves out the clients that were skipped in every case.
func measuredClients(p results.Plan) []results.Client {
	return filter(p.Clients, func(c results.Client) bool { return experiment.AnyCaseHas(p.Cases, c.Name) })
}

func baselineTerms(p results.Plan) string {
	baselines := filter(measuredClients(p), func(c results.Client) bool { return c.Class == results.BaselineClass })
	terms := distinct(baselines, func(client results.Client) string { return client.Name + " is " + client.Summary })
	return when(len(terms) > 0,
		"A baseline shows a lower bound by doing only part of the work: "+strings.Join(terms, "; ")+".")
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
			note = "In " + onServer(c.Workload, c.Server) + ": " + note
			if !seen[note] {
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
	return []string{"Unlike the standard sessions, Flight's had " + strings.Join(settings, ", ") + "."}
}

func conditionNotes(run results.Run) (notes []string) {
	for _, condition := range results.AllConditions() {
		used := slices.ContainsFunc(run.Plan.Cases, func(c results.Case) bool { return !condition.IsDefault(c.Conditions) })
		if used && condition.Note != "" {
			notes = append(notes, condition.Note)
		}
	}
	if slices.ContainsFunc(run.Plan.Cases, func(c results.Case) bool { return c.SharedCPUs }) {
		both := experiment.Under(run.Plan, results.Conditions{SharedCPUs: true}).ServerResources.CPUs
		notes = append(notes, "With shared CPUs, the server and the client both ran on CPUs "+both+".")
	}
	if slices.ContainsFunc(run.Plan.Cases, func(c results.Case) bool { return splitsScansOnOneCPU(run.Plan, c) }) {
		notes = append(notes, "Where the server had one CPU, the clients that split a scan could gain nothing from it.")
	}
	if i := slices.IndexFunc(run.Observed.Cases, func(c results.ObservedCase) bool { return c.Link != nil }); i >= 0 {
		notes = append(notes, joinSentences(
			"A link is a relay that delays and paces bytes, with no loss and no slow start.",
			"Its CPU time counts as neither side's.",
			when(run.Observed.Cases[i].Link.RelaySharesCPUs, "The relay had no core of its own.")))
	}
	if slices.ContainsFunc(run.Plan.Cases, func(c results.Case) bool { return c.Network == results.UnixNetwork }) {
		notes = append(notes, "With -network=unix, the standard clients used a Unix socket. Flight stayed on TCP.")
	}
	unaskedTLS := func(s results.Sample) bool { return s.Encryption == results.Encrypted && !s.TLS }
	if slices.ContainsFunc(run.Samples, unaskedTLS) {
		notes = append(notes, "TLS was in use; samples.csv says for which clients.")
	}
	return notes
}

func splitsScansOnOneCPU(p results.Plan, c results.Case) bool {
	splits := func(client string) bool { return slices.Contains(p.Client(client).Needs, results.NeedsPlainScan) }
	serverCPUs := experiment.CPUs(experiment.Under(p, c.Conditions).ServerResources)
	return serverCPUs.Size() == 1 && slices.ContainsFunc(c.Clients, splits)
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
		where := onServer(skip.Workload, skip.Server)
		if skip.Workload != "" && !slices.Contains(workloads[reason], where) {
			workloads[reason] = append(workloads[reason], where)
		}
	}
	var notes []string
	for _, reason := range reasons {
		where := ""
		if len(workloads[reason]) > 0 {
			where = " in " + strings.Join(workloads[reason], ", ")
		}
		notes = append(notes, fmt.Sprintf("%s was skipped%s: %s.",
			reason.Client, where, strings.TrimSuffix(reason.Reason, ".")))
	}
	return notes
}

// holdings says what the clients have when their clocks stop, because making objects is not a cost of a protocol.
// It is empty if they all hold the same.
func holdings(p results.Plan) string {
	known := filter(measuredClients(p), func(c results.Client) bool { return c.Holds != "" })
	var parts []string
	for _, clients := range groupBy(known, func(c results.Client) string { return c.Holds }) {
		names := distinct(clients, func(c results.Client) string { return c.Name })
		parts = append(parts, clients[0].Holds+" ("+strings.Join(names, ", ")+")")
	}
	return when(len(parts) > 1, "The clients end up holding "+listed(parts, len(parts))+".")
}

// methodNotes says what a reader must know before quoting a figure.
func methodNotes(run results.Run) []string {
	notes := []string{
		"A sample is a fresh process that connects and runs its query twice. The first time is that of a new " +
			"connection, which a script pays and which Apache published. The second is that of a reused connection, " +
			"which a connection pool pays. Neither time includes connecting.",
		"A sample counts only if its row count and checksum match what SQL computed on the server.",
		"CPU time covers both queries, and the server's is that of the backend and the gateway together. " +
			"Memory is the peak, without program code or shared buffers.",
	}
	if slices.ContainsFunc(run.Plan.Cases, func(c results.Case) bool { return c.Config != results.StockConfig }) {
		notes = append(notes, "Except on a stock server, the tables that flightbench loads are vacuumed, "+
			"frozen and prewarmed. Apache's were not.")
	}
	if run.Environment.Protocol == 1 {
		notes = append(notes, "The clients were those of release 1.0.0. The server's CPU time therefore includes "+
			"logins and checkpoints, and the settings leave out any that a workload set for its database.")
	}
	return notes
}

func clientNotes(run results.Run) []string {
	var notes []string
	for _, client := range measuredClients(run.Plan) {
		notes = append(notes, joinSentences(client.Name+": "+cmp.Or(client.Summary, "not described")+".",
			when(client.Holds != "", "It ends up holding "+client.Holds+"."),
			when(client.LeavesText, "Leaving values as text is less work than making typed columns."),
			when(client.Class == results.UnknownClass, "Its protocol is not known, so it is not a standard client.")))
	}
	return notes
}
