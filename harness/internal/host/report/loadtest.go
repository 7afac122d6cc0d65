package report

import (
	"fmt"
	"slices"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

const loadFile = "load.svg"

// A loadFigure is one thing that is measured in a load test.
type loadFigure struct {
	title string
	of    summary.Figure
	// scale turns the figure into the unit of its title.
	scale float64
}

var loadFigures = []loadFigure{
	{"Queries a second", func(s results.Sample) float64 { return s.QueriesPerSecond }, 1},
	{"Median latency, ms", func(s results.Sample) float64 { return s.P50Seconds }, 1e3},
	{"95th percentile, ms", func(s results.Sample) float64 { return s.P95Seconds }, 1e3},
	{"99th percentile, ms", func(s results.Sample) float64 { return s.P99Seconds }, 1e3},
}

// loadSweeps groups the load tests that differ only in their connections, fewest first.
func loadSweeps(cases []summary.Case) [][]summary.Case {
	loaded := slices.DeleteFunc(slices.Clone(cases), func(c summary.Case) bool { return c.ID.Connections == 0 })
	sweeps := groupBy(loaded, sweepOf)
	for _, sweep := range sweeps {
		slices.SortFunc(sweep, func(a, b summary.Case) int { return a.ID.Connections - b.ID.Connections })
	}
	return sweeps
}

func sweepOf(c summary.Case) results.CaseID {
	c.ID.Connections = 0
	return c.ID
}

// loadTests is a table for each sweep of connections, and one chart of all.
func loadTests(cases []summary.Case) (page document) {
	sweeps := loadSweeps(cases)
	for _, sweep := range sweeps {
		t := table{cells("Connections", "Client")}
		for _, figure := range loadFigures {
			t[0] = append(t[0], cell{text: figure.title})
		}
		for _, c := range sweep {
			for _, client := range c.Clients {
				row := []string{fmt.Sprint(c.ID.Connections), client}
				for _, figure := range loadFigures {
					row = append(row, withInterval(c.Median(client, figure.of).Over(1/figure.scale), ""))
				}
				t.addRow(row...)
			}
		}
		page.add(heading{2, "Load test: " + sweepOf(sweep[0]).String()}, t)
	}
	if len(sweeps) > 0 {
		const description = "Throughput and latency against connections"
		page.add(picture{description: description, file: loadFile, tiles: loadTiles(sweeps)})
	}
	return page
}

// The chart has a plot for each figure of each sweep, two to a tile.
const (
	plotPitch  = 220
	plotHeight = 120
	plotIndent = 46
)

// lineColours can be told apart with the common kinds of colour blindness.
var lineColours = []string{accent, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", ink}

func loadTiles(sweeps [][]summary.Case) (tiles []tile) {
	const keysInRow, keyPitch = 3, 14
	for _, sweep := range sweeps {
		title, clients := sweepOf(sweep[0]).String(), sweep[0].Clients
		keysHeight := (len(clients) - 1) / keysInRow * keyPitch
		for figures := range slices.Chunk(loadFigures, 2) {
			tiles = append(tiles, tile{title, tileWidth, plotPitch + keysHeight, func(canvas *svg.SVG) {
				canvas.Text(0, 17, shorten(title, tileWidth/8), `font-size="13"`, bold)
				for i, client := range clients {
					left, top := i%keysInRow*tileWidth/keysInRow, 29+i/keysInRow*keyPitch
					canvas.Rect(left, top, 14, 3, fill(lineColours[i%len(lineColours)]))
					canvas.Text(left+19, top+6, shorten(client, 20))
				}
				for column, figure := range figures {
					canvas.Translate(column*tileWidth/2+plotIndent, 65+keysHeight)
					drawPlot(canvas, sweep, figure, tileWidth/2-plotIndent-margin)
					canvas.Gend()
				}
			}})
		}
	}
	return tiles
}

// drawPlot spaces the numbers of connections evenly, and starts its scale at zero.
func drawPlot(canvas *svg.SVG, sweep []summary.Case, figure loadFigure, width int) {
	highest := 1e-9
	for _, c := range sweep {
		for _, client := range c.Clients {
			highest = max(highest, c.Median(client, figure.of).Median)
		}
	}
	x := func(i int) int { return (2*i + 1) * width / (2 * len(sweep)) }
	y := func(value float64) int { return plotHeight - axis{highest, plotHeight}.length(value) }
	canvas.Text(0, -10, figure.title, fill(muted))
	for _, level := range []float64{0, highest / 2, highest} {
		canvas.Line(0, y(level), width, y(level), stroke(rule))
		canvas.Text(-5, y(level)+4, digits(level*figure.scale), flushRight, fill(muted))
	}
	for i, c := range sweep {
		canvas.Text(x(i), plotHeight+15, fmt.Sprint(c.ID.Connections), centred)
	}
	canvas.Text(width/2, plotHeight+29, "connections", centred, fill(muted))
	for n, client := range sweep[0].Clients {
		colour := lineColours[n%len(lineColours)]
		var xs, ys []int
		for i, c := range sweep {
			if value := c.Median(client, figure.of); value.N > 0 {
				xs, ys = append(xs, x(i)), append(ys, y(value.Median))
				canvas.Circle(x(i), y(value.Median), 3, fill(colour))
			}
		}
		if len(xs) > 1 {
			canvas.Polyline(xs, ys, stroke(colour), `stroke-width="2"`, fill("none"))
		}
	}
}
