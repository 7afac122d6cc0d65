package verdict

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/stats"
)

// An Outcome is the judgement on one claim.
type Outcome string

// Noise can only ever make an outcome Inconclusive: the other two need evidence.
const (
	Holds        Outcome = "holds"
	Differs      Outcome = "differs"
	Inconclusive Outcome = "inconclusive"
)

// DefaultTolerance lets a ratio grow or shrink by a factor of 1.25.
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
		return 0, fmt.Errorf("tolerance %q could be a percentage or a factor: write it with a percent sign, like 25%%", text)
	}
	return tolerance, nil
}

// A band is the factors that count as no change.
type band struct{ low, high float64 }

func toleranceBand(tolerance float64) band {
	return band{1 / (1 + tolerance), 1 + tolerance}
}

func (b band) holds(usual stats.Estimate) bool {
	return usual.HasInterval() && b.low <= usual.Low && usual.High <= b.high
}

// leansOut reports whether a change is put beyond the band, with an interval that rules out no change at all.
func (b band) leansOut(change stats.Estimate) bool {
	return change.HasInterval() && (change.Median > b.high && change.Low > 1 || change.Median < b.low && change.High < 1)
}

// judge takes one quantity's intervals at the usual and at the strict level.
func (b band) judge(usual, strict stats.Estimate) Outcome {
	switch {
	case !usual.HasInterval():
		return Inconclusive
	case b.holds(usual):
		return Holds
	case strict.High < b.low || b.high < strict.Low:
		return Differs
	}
	return Inconclusive
}

// strictConfidence shares a 5% risk of a false Differs among all of a
// verdict's claims (Bonferroni), so that a large run is not failed by chance.
func strictConfidence(claims int) float64 {
	return 1 - (1-stats.Confidence)/float64(max(claims, 1))
}

// A series is one ratio, or one time, as one result has it.
type series struct {
	values []float64 // one a round
	typed  bool      // a single figure, which is taken as exact
}

func (s series) estimate(confidence float64) stats.Estimate {
	estimate := stats.MedianRatio(s.values, confidence)
	if s.typed && estimate.N > 0 {
		estimate.Confidence = confidence
	}
	return estimate
}

// change estimates measured over reference, with the noise of both.
func change(reference, measured series, confidence float64) stats.Estimate {
	return stats.Change(reference.estimate(confidence), measured.estimate(confidence))
}
