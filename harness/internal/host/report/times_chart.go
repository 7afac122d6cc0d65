package report

import (
	"slices"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// The chart of times has a panel for each case. Each group of bars has its own scale, because the cases lie
// a thousandfold apart.
const (
	timesFile    = "result.svg"
	titleHeight  = 38 // for a panel's title and the names of its metrics
	rowHeight    = 16
	baselinesGap = 6
	namesWidth   = 112
	labelWidth   = 62 // room after the longest bar for its time
)

const (
	standardGrey  = "#aab2bb"
	baselineCream = "#fff3d1"

	flightBar   = `fill="` + accent + `"`
	variantBar  = `fill="#7db4f5"`
	standardBar = `fill="` + standardGrey + `"`
	unknownBar  = `fill="#c8a8e9"`
	baselineBar = `fill="` + baselineCream + `" stroke="#c99700"`
)

func timesSection(run results.Run) document {
	chart := picture{description: "Each client's times in every case", file: timesFile, legend: keys(run)}
	for _, c := range summary.Cases(run) {
		p := panel{c}
		chart.tiles = append(chart.tiles, tile{caseTitle(c), tileWidth, p.height(), p.draw})
	}
	const reading = " Shorter bars are faster, and each group of bars has its own scale, from zero."
	return document{heading{2, "Times"}, paragraph(legend(run) + reading), chart}
}

// keys say what the colours of the run's bars mean.
func keys(run results.Run) (tiles []tile) {
	clients := measuredClients(run.Plan)
	for _, key := range []struct{ style, meaning string }{
		{flightBar, "Flight SQL"},
		{variantBar, "Flight SQL, with an option"},
		{standardBar, "standard client"},
		{unknownBar, "protocol not known"},
		{baselineBar, "baseline"},
	} {
		if slices.ContainsFunc(clients, func(c results.Client) bool { return barStyle(c) == key.style }) {
			tiles = append(tiles, tile{key.meaning, 24 + 6*len(key.meaning), barHeight + 3, func(canvas *svg.SVG) {
				canvas.Rect(0, 0, 14, barHeight, key.style)
				canvas.Text(19, 10, key.meaning)
			}})
		}
	}
	return tiles
}

func barStyle(client results.Client) string {
	switch {
	case client.Class == results.FlightClass && client.Variant != "":
		return variantBar
	case client.Class == results.FlightClass:
		return flightBar
	case client.Class == results.BaselineClass:
		return baselineBar
	case client.Class == results.StandardClass:
		return standardBar
	}
	return unknownBar
}

// A panel shows one case: a row for each client, and the two metrics side by side.
type panel struct{ summary.Case }

func (p panel) height() int {
	return p.rowTop(len(p.Clients))
}

// rowTop counts from the top of the panel. Baselines come last, after a gap.
func (p panel) rowTop(row int) int {
	top := titleHeight + row*rowHeight
	if len(p.Baselines()) > 0 && row >= len(p.RealClients()) {
		top += baselinesGap
	}
	return top
}

// longest is the time at the end of a scale. One wide interval may not squeeze
// every bar, so intervals are cut off a little past the longest bar.
func (p panel) longest(metric results.Metric) float64 {
	var median, high float64
	for _, client := range p.Clients {
		time := p.Time(client, metric)
		median, high = max(median, time.Median), max(high, time.High)
	}
	return min(high, 1.25*median)
}

func (p panel) draw(canvas *svg.SVG) {
	canvas.Line(0, 0, tileWidth, 0, stroke(rule))
	canvas.Text(0, 17, shorten(caseTitle(p.Case), tileWidth/9), `font-size="13"`, bold)

	clients := slices.Concat(p.RealClients(), p.Baselines())
	for row, client := range clients {
		canvas.Text(namesWidth-6, p.rowTop(row)+barHeight-1, shorten(client, 17), flushRight)
	}
	half := (tileWidth - namesWidth) / 2
	for i, metric := range results.ConnectionMetrics() {
		left := namesWidth + i*half
		canvas.Text(left, titleHeight-6, metric.String(), fill(muted))
		scale := axis{reach: p.longest(metric), pixels: half - labelWidth}
		for row, client := range clients {
			p.drawBar(canvas, scale, client, metric, left, p.rowTop(row))
		}
		canvas.Line(left, titleHeight-2, left, p.height()-3, stroke(muted))
	}
}

func (p panel) drawBar(canvas *svg.SVG, scale axis, client string, metric results.Metric, left, top int) {
	time, baseline := p.Time(client, metric), top+barHeight-1
	if time.N == 0 {
		if failures := p.Failures(client); len(failures) > 0 {
			canvas.Text(left+4, baseline, oneLine(string(failures[0].Status)), fill(alarm))
		} else {
			canvas.Text(left+4, baseline, "not measured", fill(muted))
		}
		return
	}

	canvas.Rect(left, top, max(scale.length(time.Median), 1), barHeight, barStyle(p.Client(client)))
	low, high, middle := left+scale.length(time.Low), left+scale.length(time.High), top+barHeight/2
	if high > low {
		canvas.Rect(low, middle, high-low, 1, fill(ink))
	}

	canvas.Text(high+5, baseline, duration(time))
}
