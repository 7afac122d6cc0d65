package verdict

import (
	"slices"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// A Difference is a fact that has other values on the two sides. One value may be empty.
type Difference struct {
	Name      string `json:"name"`
	Reference string `json:"reference"`
	Measured  string `json:"measured"`
	// Topic is set if the difference may well explain a different figure. It excuses nothing.
	Topic summary.Topic `json:"topic,omitempty"`
}

// Differences lists what differs between two records.
func Differences(reference, measured results.Record) []Difference {
	var all []Difference
	places, calibrations := map[string]int{}, map[string]float64{}
	for _, fact := range summary.Facts(reference) {
		places[fact.Name], calibrations[fact.Name] = len(all), fact.Calibration
		all = append(all, Difference{Name: fact.Name, Reference: fact.Value})
	}
	hasSettings := len(summary.SettingsInForce(reference)) > 0
	for _, fact := range summary.Facts(withImagesOf(reference, measured)) {
		i, found := places[fact.Name]
		if !found || all[i].Measured != "" {
			i, all = len(all), append(all, Difference{Name: fact.Name})
		}
		all[i].Measured = fact.Value
		// A setting that the reference lacks was at its default. Any other fact was merely not recorded.
		known := found || fact.Itemised && hasSettings
		if known && (fact.Calibration == 0 || clearlyDifferent(calibrations[fact.Name], fact.Calibration)) {
			all[i].Topic = fact.Topic
		}
	}
	return slices.DeleteFunc(all, func(d Difference) bool { return d.Reference == d.Measured })
}

// differences leaves out what a table of figures does not state.
func differences(reference, measured Result) []Difference {
	return slices.DeleteFunc(Differences(inSharedCases(reference.Record(), measured.Record())), func(d Difference) bool {
		return reference.Run == nil && d.Reference == "" || measured.Run == nil && d.Measured == ""
	})
}

// inSharedCases cuts two records down to the cases that both have, if there are any.
// Settings vary by case, so a case that only one side has would make them seem to differ.
func inSharedCases(reference, measured results.Record) (results.Record, results.Record) {
	byID := map[results.CaseID]results.ObservedCase{}
	for _, c := range measured.Observed.Cases {
		byID[c.CaseID] = c
	}
	var before, after []results.ObservedCase
	for _, c := range reference.Observed.Cases {
		if counterpart, found := byID[c.CaseID]; found {
			before, after = append(before, c), append(after, counterpart)
		}
	}
	if len(before) > 0 {
		reference.Observed.Cases, measured.Observed.Cases = before, after
	}
	return reference, measured
}

// conditionDifferences names the conditions of a table of figures that the other side did not share.
func conditionDifferences(reference, measured Result, times []Time) (all []Difference) {
	for _, condition := range results.AllConditions() {
		for _, time := range times {
			before := condition.Value(reference.Source.apply(time.Case).Conditions)
			after := condition.Value(measured.Source.apply(time.MeasuredCase).Conditions)
			if before != after {
				all = append(all, Difference{"-" + condition.Name, before, after, summary.SettingsTopic})
				break
			}
		}
	}
	return all
}

// withImagesOf gives the measured record the reference's names for the images
// that are the same bits: a bundle renames them, and an image store changes their ids.
func withImagesOf(reference, measured results.Record) results.Record {
	images := slices.Clone(measured.Environment.Images)
	for i, image := range images {
		for _, original := range reference.Environment.Images {
			if original.Role == image.Role && original.Same(image) {
				images[i].Name, images[i].ID, images[i].Content = original.Name, original.ID, original.Content
			}
		}
	}
	measured.Environment.Images = images
	return measured
}
