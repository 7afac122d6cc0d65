package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/results"
)

// A Fact is one thing that a run recorded about where and how it was made.
type Fact struct {
	Name  string
	Value string
	// Itemised marks one entry of a long list: a setting, a package or a module.
	Itemised bool
	// Topic is set if a difference in this fact may well explain a different figure.
	Topic Topic
	// Calibration is the fact's number, if it was measured and so has noise.
	Calibration float64
}

// A Topic groups the facts that bear most on a figure.
type Topic string

// The topics.
const (
	MachineTopic  Topic = "machine"
	AdapterTopic  Topic = "adapter"
	PostgresTopic Topic = "postgres"
	GoTopic       Topic = "go"
	SettingsTopic Topic = "settings"
)

// Facts lists what the record says apart from its cases. What is unknown, zero
// or false is left out.
func Facts(record results.Record) []Fact {
	plan, environment := record.Plan, record.Environment
	build := environment.Build

	facts := machineFacts(environment)
	addTo := func(topic Topic, name, value string) {
		if value != "" {
			facts = append(facts, Fact{Name: name, Value: value, Topic: topic})
		}
	}
	add := func(name, value string) { addTo("", name, value) }
	addTo(SettingsTopic, "Runtime", string(plan.Runtime)+when(plan.External(), ", with a server that was already running"))
	if docker := environment.Docker; docker != nil {
		add("Docker", engineName(*docker))
	}
	if host := environment.ServerHost; host != nil {
		for _, fact := range machineFacts(results.Environment{Machine: host.Machine, Calibration: host.Calibration}) {
			fact.Name = "Server's machine: " + fact.Name
			facts = append(facts, fact)
		}
		add("Server's machine: Docker", engineName(host.Docker))
	}
	addTo(MachineTopic, "Server's resources", resources(environment.ServerResources))
	addTo(MachineTopic, "Client's resources", resources(environment.ClientResources))
	add("Server and client share", join(when(environment.CPUsOverlap, "CPUs"), when(environment.SharedCores, "cores")))
	add("Not isolated", strings.Join(environment.NotIsolated, " "))
	add("Link's CPUs", plan.LinkCPUs)
	servers := plan.Servers
	if len(servers) == 0 { // A table of figures has only an environment.
		servers = []results.Server{{}}
	}
	for _, server := range servers {
		of, env := when(server.Name != "", " of "+server.Name), record.EnvironmentOf(server.Name)
		addTo(PostgresTopic, "PostgreSQL"+of, env.Postgres.Version)
		addTo(AdapterTopic, "Adapter"+of, AdapterName(env.Adapter))
		add("Base image"+of, server.Base)
		add("Revision"+of, join(server.Revision, server.Commit))
	}
	for _, image := range environment.Images {
		add("Image of the "+imageRole(image), image.Name+" "+imageIdentity(image))
	}
	add("flightbench", build.Version)
	add("Clients' protocol", count(environment.Protocol))
	add("Commit", join(build.Commit, when(build.Dirty, "with uncommitted changes")))
	addTo(GoTopic, "Go", join(build.GoVersion, strings.Join(build.GoSettings, " ")))
	add("Rounds", when(plan.Rounds > 0, Rounds(plan)))
	add("Seeds", when(plan.Rounds > 0, fmt.Sprintf("data %d, order %d", plan.Seeds.Data, plan.Seeds.Order)))
	return append(facts, itemisedFacts(record)...)
}

func itemisedFacts(record results.Record) []Fact {
	environment := record.Environment
	var facts []Fact
	for _, setting := range SettingsInForce(record) {
		name := "Setting " + setting.Name
		facts = append(facts, Fact{Name: name, Value: setting.Value, Itemised: true, Topic: SettingsTopic})
	}
	for _, image := range environment.Images {
		for _, p := range image.Packages {
			name := fmt.Sprintf("Package %s (%s)", p.Name, imageRole(image))
			facts = append(facts, Fact{Name: name, Value: p.Version, Itemised: true})
		}
	}
	for _, module := range environment.Build.Modules {
		facts = append(facts, Fact{Name: "Module " + module.Name, Value: module.Version, Itemised: true})
	}
	return facts
}

// Rounds writes how many a plan has, as in "10" or "10 to 30".
func Rounds(p results.Plan) string {
	fewest, most := p.RoundsRange()
	return strconv.Itoa(fewest) + when(most > fewest, " to "+strconv.Itoa(most))
}

func imageRole(image results.Image) string {
	return strings.TrimSpace(image.Role + " " + image.For)
}

// AdapterName returns the adapter's name and version, as far as they are known.
func AdapterName(adapter results.Adapter) string {
	return strings.TrimSpace(adapter.Name + " " + AdapterVersion(adapter))
}

// AdapterVersion returns the version with the digest of the sources, as in 1.0.0+0123456789ab.
func AdapterVersion(adapter results.Adapter) string {
	return adapter.Version + when(adapter.Source != "", "+"+adapter.Source)
}

// FormatBytes writes a size in binary units, to about three digits.
func FormatBytes(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value < 1024 {
			break
		}
		value, unit = value/1024, larger
	}
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

func resources(l results.Resources) string {
	return join(when(l.CPUs != "", "CPU "+l.CPUs), size(l.MemoryBytes))
}

// shortID cuts an image's id as Docker does.
func shortID(id string) string {
	id = strings.TrimPrefix(id, "sha256:")
	return id[:min(len(id), 12)]
}

func count(n int) string {
	return when(n != 0, strconv.Itoa(n))
}

func size(bytes int64) string {
	return when(bytes != 0, FormatBytes(bytes))
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
