package summary

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
)

// SettingsInForce lists the settings that were not at their default in the
// measured sessions. A setting that varied has each value, and where it held.
func SettingsInForce(record results.Record) []results.Setting {
	cases := slices.DeleteFunc(slices.Clone(record.Observed.Cases), func(c results.ObservedCase) bool {
		return c.Result == nil
	})
	values := map[string]map[results.CaseID]string{}
	for _, c := range cases {
		for _, setting := range c.Settings {
			if values[setting.Name] == nil {
				values[setting.Name] = map[results.CaseID]string{}
			}
			values[setting.Name][c.CaseID] = settingValue(setting)
		}
	}
	var settings []results.Setting
	for _, name := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, results.Setting{Name: name, Value: describeValues(cases, values[name])})
	}
	if len(cases) == 0 { // Format 1 and tables of figures have only the server's settings.
		for _, setting := range record.Environment.Postgres.Settings {
			settings = append(settings, results.Setting{Name: setting.Name, Value: settingValue(setting)})
		}
	}
	return settings
}

func describeValues(cases []results.ObservedCase, values map[results.CaseID]string) string {
	place, onServer := func(id results.CaseID) string { return id.Server }, map[string]string{}
	preposition := " on "
	for _, c := range cases {
		if earlier, seen := onServer[c.Server]; seen && earlier != values[c.CaseID] {
			place, preposition = results.CaseID.String, " in "
		}
		onServer[c.Server] = values[c.CaseID]
	}
	var order []string
	places := map[string][]string{}
	for _, c := range cases {
		value := cmp.Or(values[c.CaseID], "the default")
		if places[value] == nil {
			order = append(order, value)
		}
		if !slices.Contains(places[value], place(c.CaseID)) {
			places[value] = append(places[value], place(c.CaseID))
		}
	}
	if len(order) == 1 {
		return order[0]
	}
	for i, value := range order {
		order[i] += preposition + strings.Join(places[value], ", ")
	}
	return strings.Join(order, "; ")
}

// settingValue makes an empty value visible.
func settingValue(setting results.Setting) string {
	return cmp.Or(setting.Value, "''")
}
