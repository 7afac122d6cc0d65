package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A noise draws factors whose median is 1.
type noise struct {
	name string
	draw func(*rand.Rand) float64
}

var quiet = noise{"quiet", func(r *rand.Rand) float64 { return math.Exp(0.005 * r.NormFloat64()) }}

var noises = []noise{
	{"log-normal", func(r *rand.Rand) float64 { return math.Exp(0.1 * r.NormFloat64()) }},
	{"skewed", func(r *rand.Rand) float64 { return 1 + 0.3*(r.ExpFloat64()-math.Ln2) }},
	{"stalls", func(r *rand.Rand) float64 {
		// One draw in ten is 5 times slower; the others are lowered to keep the median at 1.
		if r.Float64() < 0.1 {
			return 5
		}
		return 1 + 0.1*(r.Float64()-5.0/9)
	}},
}

func (n noise) series(r *rand.Rand, rounds int, scale float64) []float64 {
	values := make([]float64, rounds)
	for i := range values {
		values[i] = scale * n.draw(r)
	}
	return values
}

// ratios is the within-round ratios of two clients that are truly a factor apart.
func (n noise) ratios(r *rand.Rand, rounds int, factor float64) []float64 {
	values := n.series(r, rounds, factor)
	for i := range values {
		values[i] /= n.draw(r)
	}
	return values
}

func TestIntervalsCoverAbout95Percent(t *testing.T) {
	const trials = 3000
	for _, n := range noises {
		estimators := []struct {
			name     string
			most     float64 // coverage; adding two intervals errs on the wide side
			estimate func(r *rand.Rand, rounds int) Estimate
		}{
			{"median", 0.97, func(r *rand.Rand, rounds int) Estimate { return Median(n.series(r, rounds, 3), Confidence) }},
			{"ratio", 0.97, func(r *rand.Rand, rounds int) Estimate { return MedianRatio(n.ratios(r, rounds, 3), Confidence) }},
			{"change", 0.99, func(r *rand.Rand, rounds int) Estimate {
				return Change(MedianRatio(n.ratios(r, rounds, 2), Confidence), MedianRatio(n.ratios(r, rounds, 6), Confidence))
			}},
			{"change from a quiet run", 0.97, func(r *rand.Rand, rounds int) Estimate {
				return Change(MedianRatio(quiet.ratios(r, rounds, 2), Confidence), MedianRatio(n.ratios(r, rounds, 6), Confidence))
			}},
		}
		for _, estimator := range estimators {
			for _, rounds := range []int{6, 7, 10, 20} {
				r := rand.New(rand.NewPCG(1, uint64(rounds)))
				covered := 0
				for range trials {
					if e := estimator.estimate(r, rounds); e.Low <= 3 && 3 <= e.High {
						covered++
					}
				}
				if share := float64(covered) / trials; share < 0.935 || share > estimator.most {
					t.Errorf("%s of %d rounds of %s noise: coverage is %.3f", estimator.name, rounds, n.name, share)
				}
			}
		}
	}
}

func TestKnownIntervals(t *testing.T) {
	values := []float64{7, 2, 10, 4, 1, 9, 3, 6, 8, 5}
	// Ranks 2 to 9 of 10 cover 1 - 2*(1+10)/1024.
	if e := Median(values, 1-22.0/1024); e.Median != 5.5 || !near(e.Low, 2) || !near(e.High, 9) {
		t.Errorf("at the sign test's own level: %+v", e)
	}
	if e := Median(values, 0.9999); e.Low != 1 || e.High != 10 || !near(e.Confidence, 1-2.0/1024) {
		t.Errorf("at a level that 10 values cannot give: %+v", e)
	}
	if !slices.Equal(values[:3], []float64{7, 2, 10}) {
		t.Error("Median reordered its argument")
	}
	// Arms of 3 and 4 make one of 5, and a high before makes a low change.
	before := Estimate{N: 10, Median: 1, Low: 1, High: math.Exp(3), Confidence: 0.95}
	after := Estimate{N: 10, Median: 2, Low: 2 / math.Exp(4), High: 3, Confidence: 0.99}
	e := Change(before, after)
	if e.Median != 2 || !near(e.Low, 2/math.Exp(5)) || !near(e.High, 3) || e.Confidence != 0.95 {
		t.Errorf("change: %+v", e)
	}
}

func TestTooFewValuesGiveNoInterval(t *testing.T) {
	values := []float64{1, 2, 3, 4, 5, 6}
	for n := range len(values) + 1 {
		median := Median(values[:n], Confidence)
		change := Change(Median(values, Confidence), median)
		for _, e := range []Estimate{median, MedianRatio(values[:n], Confidence), change} {
			if e.N != n || e.HasInterval() != (n >= MinRounds) {
				t.Errorf("%d values: %+v", n, e)
			}
		}
	}
}

func TestInvertingRatiosInvertsTheEstimate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ratios := rapid.SliceOfN(rapid.Float64Range(1e-3, 1e3), 1, 60).Draw(t, "ratios")
		var inverses []float64
		for _, ratio := range ratios {
			inverses = append(inverses, 1/ratio)
		}
		got, want := MedianRatio(inverses, Confidence), MedianRatio(ratios, Confidence).Inverse()
		if !near(got.Median, want.Median) || !near(got.Low, want.Low) || !near(got.High, want.High) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if got.Low > got.Median || got.Median > got.High {
			t.Fatalf("the median lies outside its interval: %+v", got)
		}
	})
}

func near(a, b float64) bool {
	return math.Abs(a-b) <= 1e-9*math.Abs(b)
}
