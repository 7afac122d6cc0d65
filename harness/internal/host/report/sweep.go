package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
	"flightbench/harness/internal/host/summary"
)

const sweepFile = "sweep.svg"

// A dimension is the size, or a condition, along which cases can be ordered.
type dimension struct {
	name string
	// reset removes the dimension from a case's name.
	reset func(*results.CaseID)
	value func(results.CaseID) string
	rank  func(results.CaseID) float64
}

func dimensions() []dimension {
	all := []dimension{{
		name:  "size",
		reset: func(id *results.CaseID) { id.Rows = 0 },
		value: func(id results.CaseID) string { return results.FormatRows(id.Rows) },
		rank:  func(id results.CaseID) float64 { return float64(id.Rows) },
	}}
	for _, condition := range results.AllConditions() {
		if condition.Rank != nil {
			all = append(all, dimension{
				name:  condition.Name,
				reset: func(id *results.CaseID) { condition.Reset(&id.Conditions) },
				value: func(id results.CaseID) string { return condition.Value(id.Conditions) },
				rank:  func(id results.CaseID) float64 { return condition.Rank(id.Conditions) },
			})
		}
	}
	return all
}

// A sweep is one client's leads in cases that differ in only one dimension.
type sweep struct {
	dimension
	client string
	rest   results.CaseID
	cases  []summary.Case
}

func sweepsOf(run results.Run) (sweeps []sweep) {
	type key struct {
		rest   results.CaseID
		metric results.Metric // keeps load tests apart from single queries
	}
	for _, client := range subjectsOf(run.Plan) {
		compared := filter(summary.Cases(run), func(c summary.Case) bool { return len(leadsOf(client, c)) > 0 })
		for _, d := range dimensions() {
			keyOf := func(c summary.Case) key {
				k := key{c.ID, c.ID.PrimaryMetrics()[0]}
				d.reset(&k.rest)
				return k
			}
			byRank := func(a, b summary.Case) int { return cmp.Compare(d.rank(a.ID), d.rank(b.ID)) }
			for _, cases := range groupBy(compared, keyOf) {
				if len(cases) > 1 {
					slices.SortStableFunc(cases, byRank)
					sweeps = append(sweeps, sweep{d, client, keyOf(cases[0]).rest, cases})
				}
			}
		}
	}
	return sweeps
}

// lines returns, for each metric, a lead for each case. A lead that was not measured has no speed-up.
func (s sweep) lines() (lines [][]lead) {
	for _, metric := range s.cases[0].ID.PrimaryMetrics() {
		var line []lead
		for _, c := range s.cases {
			line = append(line, leadOf(c, metric, s.client))
		}
		lines = append(lines, line)
	}
	return lines
}

// turns returns the pairs of places on a line between which the winner changes
// for certain. Any places between the two are unclear.
func turns(line []lead) (all [][2]int) {
	last := -1
	for i, r := range line {
		if r.unclear() {
			continue
		}
		if last >= 0 && line[last].won() != r.won() {
			all = append(all, [2]int{last, i})
		}
		last = i
	}
	return all
}

func (s sweep) title() string {
	return fmt.Sprintf("%s by %s", s.rest, s.name)
}

// sweepSection draws the sweeps, and says where the winner changes.
func sweepSection(run results.Run) document {
	sweeps := sweepsOf(run)
	if len(sweeps) == 0 {
		return nil
	}
	var changes list
	for _, s := range sweeps {
		for _, line := range s.lines() {
			for _, turn := range turns(line) {
				before, after := line[turn[0]], line[turn[1]]
				from, to := before.over, s.client
				if before.won() {
					from, to = s.client, after.over
				}
				changes = append(changes, fmt.Sprintf("%s, %s: the winner changes from %s to %s between %s and %s.",
					s.title(), before.metric, from, to, s.value(before.ID), s.value(after.ID)))
			}
		}
	}
	page := document{heading{2, "Speed-up by " + listed(distinct(sweeps, func(s sweep) string { return s.name }), 3)}}
	if len(changes) > 0 {
		page.add(changes)
	}
	const description = "Speed-up over the fastest standard client, along each sweep"
	return append(page, picture{description: description, file: sweepFile, tiles: sweepTiles(sweeps)})
}

const (
	sweepTop    = 62
	sweepHeight = 140
	sweepIndent = 44
	sweepWidth  = tileWidth - sweepIndent - margin
	// mostLabels fit under a plot.
	mostLabels = 6
)

var sweepColours = seriesColours[:2]

func sweepTiles(sweeps []sweep) (tiles []tile) {
	for _, s := range sweeps {
		tiles = append(tiles, tile{s.title(), tileWidth, sweepTop + sweepHeight + 34, s.draw})
	}
	return tiles
}

// draw spaces the cases evenly, and puts the speed-ups on a log scale between powers of two.
func (s sweep) draw(canvas *svg.SVG) {
	lines := s.lines()
	low, high := extent(distinct(slices.Concat(lines...), func(l lead) stats.Estimate { return l.speedup }))
	x := func(i int) int { return sweepIndent + (2*i+1)*sweepWidth/(2*len(s.cases)) }
	y := func(speedup float64) int {
		return sweepTop + axis{high - low, sweepHeight}.length(max(high-math.Log2(speedup), 0))
	}
	canvas.Text(0, 17, shorten(s.title(), tileWidth/8), `font-size="13"`, bold)
	canvas.Text(0, 33, shorten(s.client, 20)+" against the fastest standard client", fill(muted))
	for power := low; power <= high; power += math.Ceil((high - low) / 8) {
		canvas.Line(sweepIndent, y(math.Exp2(power)), sweepIndent+sweepWidth, y(math.Exp2(power)), stroke(rule))
		canvas.Text(sweepIndent-5, y(math.Exp2(power))+4, tickLabel(power), flushRight, fill(muted))
	}
	canvas.Line(sweepIndent, y(1), sweepIndent+sweepWidth, y(1), stroke(muted))
	for i := 0; i < len(s.cases); i += (len(s.cases) + mostLabels - 1) / mostLabels {
		label := shorten(s.value(s.cases[i].ID), max(60/len(s.cases), 10))
		canvas.Text(x(i), sweepTop+sweepHeight+16, label, centred)
	}
	for n, line := range lines {
		colour := sweepColours[(n+len(lines))%len(sweepColours)]
		canvas.Rect(sweepIndent+130*n, 44, 14, 3, fill(colour))
		canvas.Text(sweepIndent+130*n+19, 49, line[0].metric.String())
		var xs, ys []int
		for i, r := range line {
			if r.speedup.N > 0 {
				xs, ys = append(xs, x(i)), append(ys, y(r.speedup.Median))
				canvas.Line(x(i), y(r.speedup.Low), x(i), y(r.speedup.High), stroke(colour))
				canvas.Circle(x(i), y(r.speedup.Median), 3, fill(colour))
			}
		}
		if len(xs) > 1 {
			canvas.Polyline(xs, ys, stroke(colour), `stroke-width="2"`, fill("none"))
		}
		for _, turn := range turns(line) {
			i, part := crossing(line, turn)
			centre := x(i) + int(part*float64(x(i+1)-x(i)))
			canvas.Circle(centre, y(1), 6, stroke(colour), `stroke-width="2"`, fill("none"))
		}
	}
}

// crossing returns the place after which a line first crosses 1× within a turn, and how far towards the next.
func crossing(line []lead, turn [2]int) (int, float64) {
	for i := turn[0]; i < turn[1]; i++ {
		here, next := math.Log(line[i].speedup.Median), math.Log(line[i+1].speedup.Median)
		if line[i].speedup.N > 0 && line[i+1].speedup.N > 0 && here*next <= 0 && here != next {
			return i, here / (here - next)
		}
	}
	return turn[0], 0.5
}
