// Package stats estimates medians and ratios, with intervals that assume
// nothing about the shape of the noise. docs/statistics.md gives the reasons.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Confidence is the level of every interval that a report shows.
const Confidence = 0.95

// MinRounds is the fewest values that give an interval. Five values all fall on
// one side of the true median more than 5% of the time.
const MinRounds = 6

// An Estimate is a median with its interval.
type Estimate struct {
	// N counts the values. With none, the other fields are zero.
	N      int     `json:"n"`
	Median float64 `json:"median"`
	// Low and High equal Median if there are too few values for an interval.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Confidence is the interval's level, or zero without one. It is less than
	// was asked for if even the whole range of the values cannot give that.
	Confidence float64 `json:"confidence"`
}

// HasInterval reports whether there were enough values for an interval.
func (e Estimate) HasInterval() bool {
	return e.Confidence > 0
}

// Above reports whether the whole interval lies above a limit.
func (e Estimate) Above(limit float64) bool {
	return e.HasInterval() && e.Low > limit
}

// Below reports whether the whole interval lies below a limit.
func (e Estimate) Below(limit float64) bool {
	return e.HasInterval() && e.High < limit
}

// Over returns the estimate divided by a positive number.
func (e Estimate) Over(divisor float64) Estimate {
	return e.apply(func(x float64) float64 { return x / divisor })
}

// Inverse turns the estimate of a ratio into that of its reciprocal.
func (e Estimate) Inverse() Estimate {
	e.Low, e.High = e.High, e.Low
	return e.apply(func(x float64) float64 { return 1 / x })
}

func (e Estimate) apply(f func(float64) float64) Estimate {
	if e.N > 0 {
		e.Median, e.Low, e.High = f(e.Median), f(e.Low), f(e.High)
	}
	return e
}

// Median estimates the median of whatever produced values.
//
// The interval runs between two ranks that the sign test gives, interpolated
// as by Hettmansperger and Sheather to meet the level. benchmath's is not used
// because it leans to the low side, so a ratio and its inverse could disagree.
func Median(values []float64, confidence float64) Estimate {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	if n == 0 {
		return Estimate{}
	}
	median := (sorted[(n-1)/2] + sorted[n/2]) / 2
	estimate := Estimate{N: n, Median: median, Low: median, High: median}
	if n < MinRounds {
		return estimate
	}

	// coverage is the level of the interval from the k-th lowest to the k-th highest value.
	below := distuv.Binomial{N: float64(n), P: 0.5}
	coverage := func(k int) float64 { return 1 - 2*below.CDF(float64(k-1)) }
	estimate.Confidence = min(confidence, coverage(1))
	k := 1
	for coverage(k+1) >= estimate.Confidence {
		k++
	}
	excess := (coverage(k) - estimate.Confidence) / (coverage(k) - coverage(k+1))
	inward := float64(n-k) * excess / (float64(k) + float64(n-2*k)*excess)
	estimate.Low = sorted[k-1] + inward*(sorted[k]-sorted[k-1])
	estimate.High = sorted[n-k] - inward*(sorted[n-k]-sorted[n-k-1])
	return estimate
}

// MedianRatio is Median for positive ratios. It works on their logarithms, so
// that inverting every ratio inverts the estimate.
func MedianRatio(ratios []float64, confidence float64) Estimate {
	return Median(logarithms(ratios), confidence).apply(math.Exp)
}

// Change estimates after over before, two independent estimates of positive
// quantities. Their uncertainties add in quadrature on the log scale, each side
// of the interval by itself (Zou and Donner). Unlike a Mann-Whitney interval,
// this stays honest when one of the two is much noisier than the other.
func Change(before, after Estimate) Estimate {
	if before.N == 0 || after.N == 0 {
		return Estimate{}
	}
	factor := after.Median / before.Median
	change := Estimate{N: min(before.N, after.N), Median: factor, Low: factor, High: factor}
	change.Confidence = min(before.Confidence, after.Confidence)
	if change.HasInterval() {
		change.Low /= math.Exp(math.Hypot(math.Log(after.Median/after.Low), math.Log(before.High/before.Median)))
		change.High *= math.Exp(math.Hypot(math.Log(after.High/after.Median), math.Log(before.Median/before.Low)))
	}
	return change
}

// Shift returns how far the mean of after lies above that of before, and the
// chance of a shift as large, either way, between two halves of one noisy
// series (Student's t-test). Ranks would not do: two sets of five values cannot
// give a chance below 0.8%.
func Shift(before, after []float64) (shift, chance float64) {
	meanBefore, varianceBefore := stat.MeanVariance(before, nil)
	meanAfter, varianceAfter := stat.MeanVariance(after, nil)
	m, n := float64(len(before)), float64(len(after))
	shift = meanAfter - meanBefore
	if shift == 0 {
		return 0, 1
	}
	spread := math.Sqrt(((m-1)*varianceBefore + (n-1)*varianceAfter) / (m + n - 2) * (1/m + 1/n))
	if spread == 0 {
		return shift, 0
	}
	return shift, 2 * distuv.StudentsT{Sigma: 1, Nu: m + n - 2}.Survival(math.Abs(shift)/spread)
}

func logarithms(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value)
	}
	return logs
}
