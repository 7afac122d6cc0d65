package verdict

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/stats"
)

// A Status is the answer to one of the two questions.
type Status string

// Holds and Differs both need evidence, so noise leads only to Unclear.
const (
	Holds   Status = "holds"
	Differs Status = "differs"
	Unclear Status = "inconclusive"
)

// judgeFigure widens the reference's interval by the tolerance. The figure holds if the measured interval lies
// inside that range, and differs if it lies outside. So every result reproduces itself, however noisy it is.
func judgeFigure(reference, measured stats.Estimate, tolerance float64) Figure {
	figure := Figure{Reference: reference, Measured: measured, Status: Unclear}
	low, high := reference.Low/(1+tolerance), reference.High*(1+tolerance)
	switch {
	case !reference.HasInterval() || !measured.HasInterval():
	case measured.Below(low) || measured.Above(high):
		figure.Status = Differs
	case low <= measured.Low && measured.High <= high:
		figure.Status = Holds
	}
	return figure
}

// judgeConclusion takes two speed-ups. The conclusion differs if the reference has a clear winner, and
// that client now clearly loses by more than the tolerance.
func judgeConclusion(reference, measured stats.Estimate, tolerance float64) Status {
	if reference.Below(1) {
		reference, measured = reference.Inverse(), measured.Inverse()
	}
	switch limit := 1 / (1 + tolerance); {
	case !reference.HasInterval() || !measured.HasInterval():
		return Unclear
	case !reference.Above(1) || measured.Low >= limit:
		return Holds
	case measured.Below(limit):
		return Differs
	}
	return Unclear
}

// DefaultTolerance lets a figure grow or shrink by a factor of 1.25.
const DefaultTolerance = 0.25

// ParseTolerance reads a tolerance such as 25% or 0.25.
func ParseTolerance(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	tolerance, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
	switch {
	case err != nil || !(tolerance > 0) || math.IsInf(tolerance, 0):
		return 0, fmt.Errorf("%q is not a tolerance: give a share above zero, like 25%%", text)
	case percent:
		return tolerance / 100, nil
	case tolerance >= 1:
		return 0, fmt.Errorf("tolerance %q could be a percentage or a factor: "+
			"write it with a percent sign, like 25%%", text)
	}
	return tolerance, nil
}
