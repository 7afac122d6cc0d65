package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

const sweepFile = "sweep.svg"

// A dimension is one thing that cases may differ in.
type dimension struct {
	name string
	// without blanks it in a case's name.
	without func(*results.CaseID)
	label   func(summary.Case) string
	// rank orders the cases along it.
	rank func(summary.Case) float64
}

var dimensions = []dimension{
	{"size", func(id *results.CaseID) { id.Rows = 0 },
		func(c summary.Case) string { return results.FormatRows(c.ID.Rows) },
		func(c summary.Case) float64 { return float64(c.ID.Rows) }},
	{"link", func(id *results.CaseID) { id.Network = "" },
		func(c summary.Case) string { return cmp.Or(c.ID.Network, "loopback") },
		func(c summary.Case) float64 {
			if link := c.Observed.Link; link != nil { // the slowest comes last
				return link.Asked.RoundTripSeconds + 1e6/link.Asked.BitsPerSecond
			}
			return -float64(len(c.ID.Network))
		}},
	// Cases that are not under load keep apart from those that are.
	{"connections", func(id *results.CaseID) { id.Connections = -min(id.Connections, 1) },
		func(c summary.Case) string { return fmt.Sprint(c.ID.Connections) },
		func(c summary.Case) float64 { return float64(c.ID.Connections) }},
}

// A sweep is one client's races in cases that differ in one dimension.
type sweep struct {
	dimension
	client string
	rest   results.CaseID
	cases  group
}

func sweepsOf(run results.Run) (sweeps []sweep) {
	for _, client := range subjectsOf(run.Plan) {
		raced := slices.DeleteFunc(summary.Cases(run), func(c summary.Case) bool { return len(racesOf(group{c}, client)) == 0 })
		for _, d := range dimensions {
			rest := func(c summary.Case) results.CaseID {
				d.without(&c.ID)
				return c.ID
			}
			for _, cases := range groupBy(raced, rest) {
				if len(cases) > 1 {
					slices.SortStableFunc(cases, func(a, b summary.Case) int { return cmp.Compare(d.rank(a), d.rank(b)) })
					sweeps = append(sweeps, sweep{d, client, rest(cases[0]), cases})
				}
			}
		}
	}
	return sweeps
}

// lines returns, for each yardstick, a race for each case. One that was not measured has no speed-up.
func (s sweep) lines() (lines [][]race) {
	for _, by := range s.cases[0].ID.PrimaryMetrics() {
		var line []race
		for _, c := range s.cases {
			line = append(line, raceOf(c, by, s.client))
		}
		lines = append(lines, line)
	}
	return lines
}

// turns returns the pairs of places on a line between which the winner changes
// for certain. Any places between the two are unclear.
func turns(line []race) (all [][2]int) {
	last := -1
	for i, r := range line {
		if !r.won() && !r.lost() {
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
	s.rest.Connections = max(s.rest.Connections, 0)
	return fmt.Sprintf("%s by %s", s.rest, s.name)
}

// sweepSection is the pictures of the sweeps, and where each changes hands.
func sweepSection(run results.Run) (page document) {
	sweeps := sweepsOf(run)
	if len(sweeps) == 0 {
		return nil
	}
	var changes []string
	for _, s := range sweeps {
		for _, line := range s.lines() {
			for _, turn := range turns(line) {
				before, after := line[turn[0]], line[turn[1]]
				from, to := before.rival, s.client
				if before.won() {
					from, to = s.client, after.rival
				}
				changes = append(changes, fmt.Sprintf("%s, %s: the winner changes from %s to %s between %s and %s.",
					s.title(), before.by, from, to, s.label(before.Case), s.label(after.Case)))
			}
		}
	}
	page.add(heading{2, "Where the winner changes"})
	if len(changes) == 0 {
		page.add(paragraph("No change of the winner is shown within what was measured."))
	} else {
		page.add(list(changes))
	}
	return append(page, picture{description: "Speed-up over the fastest ordinary client, along each sweep", file: sweepFile, tiles: sweepTiles(sweeps)})
}

const (
	sweepTop    = 62
	sweepHeight = 140
	sweepIndent = 44
	sweepWidth  = tileWidth - sweepIndent - margin
	// mostLabels fit under a plot.
	mostLabels = 6
)

var sweepColours = []string{"#c26a00", accent}

func sweepTiles(sweeps []sweep) (tiles []tile) {
	for _, s := range sweeps {
		tiles = append(tiles, tile{s.title(), tileWidth, sweepTop + sweepHeight + 34, s.draw})
	}
	return tiles
}

// draw spaces the cases evenly, and puts the speed-ups on a log scale between powers of two.
func (s sweep) draw(canvas *svg.SVG) {
	lines, low, high := s.lines(), -1.0, 1.0
	for _, r := range slices.Concat(lines...) {
		if r.speedup.N > 0 {
			low, high = min(low, math.Floor(math.Log2(r.speedup.Median))), max(high, math.Ceil(math.Log2(r.speedup.Median)))
		}
	}
	x := func(i int) int { return sweepIndent + (2*i+1)*sweepWidth/(2*len(s.cases)) }
	y := func(speedup float64) int {
		return sweepTop + axis{high - low, sweepHeight}.length(max(high-math.Log2(speedup), 0))
	}
	canvas.Text(0, 17, shorten(s.title(), tileWidth/8), `font-size="13"`, bold)
	canvas.Text(0, 33, shorten(s.client, 20)+"'s speed over its rival's. A ring marks where the winner changes.", fill(muted))
	for power := low; power <= high; power += math.Ceil((high - low) / 8) {
		canvas.Line(sweepIndent, y(math.Exp2(power)), sweepIndent+sweepWidth, y(math.Exp2(power)), stroke(rule))
		canvas.Text(sweepIndent-5, y(math.Exp2(power))+4, fmt.Sprintf("%.3g×", math.Exp2(power)), flushRight, fill(muted))
	}
	canvas.Line(sweepIndent, y(1), sweepIndent+sweepWidth, y(1), stroke(muted))
	for i := 0; i < len(s.cases); i += (len(s.cases) + mostLabels - 1) / mostLabels {
		canvas.Text(x(i), sweepTop+sweepHeight+16, shorten(s.label(s.cases[i]), max(60/len(s.cases), 10)), `text-anchor="middle"`)
	}
	for n, line := range lines {
		colour := sweepColours[(n+len(lines))%len(sweepColours)]
		canvas.Rect(sweepIndent+110*n, 44, 14, 3, fill(colour))
		canvas.Text(sweepIndent+110*n+19, 49, line[0].by.String())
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
			canvas.Circle(x(i)+int(part*float64(x(i+1)-x(i))), y(1), 6, stroke(colour), `stroke-width="2"`, fill("none"))
		}
	}
}

// crossing returns the place after which a line first crosses 1× within a turn, and how far towards the next.
func crossing(line []race, turn [2]int) (int, float64) {
	for i := turn[0]; i < turn[1]; i++ {
		here, next := math.Log(line[i].speedup.Median), math.Log(line[i+1].speedup.Median)
		if line[i].speedup.N > 0 && line[i+1].speedup.N > 0 && here*next <= 0 && here != next {
			return i, here / (here - next)
		}
	}
	return turn[0], 0.5
}
