package report

import (
	"slices"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// The chart is a grid of panels, one for each case. Every query of every case
// has its own scale, since cases lie a thousandfold apart. Lengths are in
// pixels, and the width is about that of a README's column, so that text keeps
// its size there.
const (
	chartWidth   = 900
	margin       = 16
	gutter       = 20
	headerHeight = 92
	titleHeight  = 52 // a panel's title, the names of its queries and flight's lead
	rowHeight    = 16
	barHeight    = 11
	limitsGap    = 6
	panelGap     = 12
	namesWidth   = 100
	labelWidth   = 62 // room after the longest bar for its time

	// Up to this many cases get the whole width each.
	mostInOneColumn = 3
)

const (
	ordinaryGrey = "#aab2bb"
	limitCream   = "#fff3d1"

	flightBar   = `fill="` + accent + `"`
	variantBar  = `fill="#7db4f5"`
	ordinaryBar = `fill="` + ordinaryGrey + `"`
	unknownBar  = `fill="#c8a8e9"`
	limitBar    = `fill="` + limitCream + `" stroke="#c99700"`
)

func chart(run results.Run) string {
	cases := summary.Cases(run)
	columns, width := 1, chartWidth-2*margin
	if len(cases) > mostInOneColumn {
		columns, width = 2, tileWidth
	}
	return tiledFile("Query time by client", columns, headerHeight, func(canvas *svg.SVG) { drawHeader(canvas, run) }, panels(cases, width))
}

func panels(cases []summary.Case, width int) (tiles []tile) {
	for _, c := range cases {
		p := panel{c, width}
		tiles = append(tiles, tile{caseTitle(c), width, p.height(), p.draw})
	}
	return tiles
}

func drawHeader(canvas *svg.SVG, run results.Run) {
	canvas.Text(margin, 26, "Query time by client: shorter is faster", `font-size="16"`, bold)
	method := "Medians of " + roundsOf(run.Plan) + " with 95% intervals."
	if !hasIntervals(run.Plan) {
		method = statistic(run.Plan)
	}
	method += " Each group of bars has its own scale, from zero."
	if summary.RolesOf(run.Plan).Subject != "" {
		method += " The rival is the fastest ordinary client."
	}
	canvas.Text(margin, 44, method, fill(muted))
	canvas.Text(margin, 59, oneLine(setting(run.Record)), fill(muted))

	left := margin
	for _, key := range keys(run) {
		canvas.Translate(left, 68)
		key.draw(canvas)
		canvas.Gend()
		left += key.width + 10
	}
}

// keys say what the colours of the run's bars mean.
func keys(run results.Run) (tiles []tile) {
	for _, key := range []struct{ style, meaning string }{
		{flightBar, "Flight SQL"},
		{variantBar, "Flight SQL, with an option"},
		{ordinaryBar, "ordinary protocol"},
		{unknownBar, "protocol not known"},
		{limitBar, "a limit, not a client"},
	} {
		if slices.ContainsFunc(run.Plan.Clients, func(client results.Client) bool { return barStyle(client) == key.style }) {
			tiles = append(tiles, tile{key.meaning, 34 + 6*len(key.meaning), barHeight + 3, func(canvas *svg.SVG) {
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
		return limitBar
	case client.Class == results.StandardClass:
		return ordinaryBar
	}
	return unknownBar
}

// A panel shows one case: a row for each client, and the two queries side by side.
type panel struct {
	summary.Case
	width int
}

func (p panel) height() int {
	return p.rowTop(len(p.Clients))
}

// rowTop counts from the top of the panel. Limits come last, after a gap.
func (p panel) rowTop(row int) int {
	top := titleHeight + row*rowHeight
	if len(p.Baselines()) > 0 && row >= len(p.Contenders()) {
		top += limitsGap
	}
	return top
}

// longest is the time at the end of a scale. One wide interval may not squeeze
// every bar, so intervals are cut off a little past the longest bar.
func (p panel) longest(query results.Metric) float64 {
	var median, high float64
	for _, client := range p.Clients {
		time := p.Time(client, query)
		median, high = max(median, time.Median), max(high, time.High)
	}
	return min(high, 1.25*median)
}

func (p panel) draw(canvas *svg.SVG) {
	canvas.Line(0, 0, p.width, 0, stroke(rule))
	canvas.Text(0, 17, shorten(caseTitle(p.Case), p.width/9), `font-size="13"`, bold)

	clients := slices.Concat(p.Contenders(), p.Baselines())
	for row, client := range clients {
		canvas.Text(namesWidth-6, p.rowTop(row)+barHeight-1, shorten(client, 17), flushRight)
	}
	half := (p.width - namesWidth) / 2
	for i, query := range results.ConnectionMetrics() {
		left := namesWidth + i*half
		canvas.Text(left, titleHeight-20, query.String(), fill(muted))
		p.drawLead(canvas, query, left)
		scale := axis{reach: p.longest(query), pixels: half - labelWidth}
		for row, client := range clients {
			p.drawBar(canvas, scale, client, query, left, p.rowTop(row))
		}
		canvas.Line(left, titleHeight-2, left, p.height()-3, stroke(muted))
	}
}

// drawLead sets flight against its strongest rival, which flatters it least.
func (p panel) drawLead(canvas *svg.SVG, query results.Metric, left int) {
	subject := p.Roles().Subject
	speedup := p.Speedup(subject, p.FastestStandard(query), query)
	if speedup.N == 0 {
		return
	}
	colour := muted
	if certainlyAhead(speedup) {
		colour = accent
	} else if certainlyAhead(speedup.Inverse()) {
		colour = alarm
	}
	canvas.Text(left, titleHeight-6, oneLine(subject)+": "+bareFactor(speedup)+" rival's speed", fill(colour))
}

func (p panel) drawBar(canvas *svg.SVG, scale axis, client string, query results.Metric, left, top int) {
	time, baseline := p.Time(client, query), top+barHeight-1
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
