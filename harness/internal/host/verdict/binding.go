package verdict

import (
	"slices"
	"strings"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// An Exemption is why a claim is only compared, and need not be reproduced.
type Exemption string

// The exemptions, in the order in which they are tried. A claim with none binds.
const (
	OtherAdapter   Exemption = "adapter"
	OtherProgram   Exemption = "program"
	OtherCPUs      Exemption = "cpus"
	OtherFaults    Exemption = "page-faults"
	OtherBandwidth Exemption = "memory-bandwidth"
	OtherRoundTrip Exemption = "round-trip"
)

// Exemptions lists them all.
func Exemptions() []Exemption {
	return []Exemption{OtherAdapter, OtherProgram, OtherCPUs, OtherFaults, OtherBandwidth, OtherRoundTrip}
}

// exemption returns the first that applies to any of a claim's clients.
func (v *Verdict) exemption(contest *Contest, clients ...string) Exemption {
	for _, exemption := range Exemptions() {
		if slices.ContainsFunc(clients, func(client string) bool { return v.applies(exemption, contest, client) }) {
			return exemption
		}
	}
	return ""
}

func (v *Verdict) applies(exemption Exemption, contest *Contest, name string) bool {
	client := contest.reference.Client(name)
	switch exemption {
	case OtherAdapter:
		return !v.SameAdapter && client.Class != results.StandardClass
	case OtherProgram:
		return v.Reference.Source.unlike(name, contest.Case.Workload) || v.Measured.Source.unlike(name, contest.Case.Workload)
	case OtherCPUs:
		return !v.sameCPUs && spreadsOverCPUs(client, contest.Case)
	}
	return v.priceMatters(exemption, contest, name)
}

// spreadsOverCPUs reports whether more CPUs would help: a gateway works beside its
// backend, a scan that is split has a connection for each CPU, and a load has many.
func spreadsOverCPUs(client results.Client, id results.CaseID) bool {
	return client.Class == results.FlightClass || slices.Contains(client.Needs, results.NeedsPlainScan) || id.Connections > 1
}

// sameCPUs is true unless the sides are known to have had other numbers of CPUs or cores.
func sameCPUs(a, b Result) bool {
	if a.Run == nil || b.Run == nil {
		return true
	}
	return experiment.SizesOf(a.Run.Record) == experiment.SizesOf(b.Run.Record)
}

// sameAdapters compares the servers of one name, since only their cases are matched.
func sameAdapters(a, b results.Record) bool {
	if len(a.Plan.Servers) < 2 {
		return sameAdapter(a.Environment, b.Environment)
	}
	return !slices.ContainsFunc(a.Plan.Servers, func(server results.Server) bool {
		return !sameAdapter(a.EnvironmentOf(server.Name), b.EnvironmentOf(server.Name))
	})
}

func sameAdapter(a, b results.Environment) bool {
	switch name := a.Adapter.Name; {
	case name == "" || !strings.EqualFold(name, b.Adapter.Name):
		return false
	case name == results.UnknownAdapter || a.Adapter.Source != b.Adapter.Source:
		// Only the image that holds it can vouch for it.
		return serverImage(a).Same(serverImage(b))
	}
	// What follows a space only describes a version, as in "0.1.0 pre-release".
	versionA, _, _ := strings.Cut(a.Adapter.Version, " ")
	versionB, _, _ := strings.Cut(b.Adapter.Version, " ")
	return strings.EqualFold(versionA, versionB) || versionA == "" || versionB == ""
}

// onTrust returns the adapters that a user named, unless both sides ran the same image.
func onTrust(reference, measured Result) (named []results.Adapter) {
	a, b := reference.Record(), measured.Record()
	for _, run := range []*results.Run{reference.Run, measured.Run} {
		if run == nil {
			continue
		}
		for _, server := range run.Plan.Servers {
			adapter := run.EnvironmentOf(server.Name).Adapter
			vouched := serverImage(a.EnvironmentOf(server.Name)).Same(serverImage(b.EnvironmentOf(server.Name)))
			if !vouched && !slices.Contains([]string{"", results.BuiltinAdapter, results.UnknownAdapter}, adapter.Name) && !slices.Contains(named, adapter) {
				named = append(named, adapter)
			}
		}
	}
	return named
}

func serverImage(environment results.Environment) results.Image {
	for _, image := range environment.Images {
		if image.Role == results.RoleServer {
			return image
		}
	}
	return results.Image{}
}
