package report

import (
	"fmt"
	"math"
	"slices"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// The timeline has a strip for each case and metric. A sample's height is its
// time over its client's median, so that all clients fit one scale and a
// disturbance shows as a bump that they share.
const (
	stripHeight = 80
	stripPitch  = 130
	stripIndent = 44
	stripWidth  = tileWidth - stripIndent - margin
	stripReach  = 2.0 // the factor at a strip's top and bottom edges
)

func timeline(cases []summary.Case) (tiles []tile) {
	for _, c := range cases {
		if len(c.Samples) == 0 {
			continue
		}
		for _, metric := range results.ConnectionMetrics() {
			title := caseTitle(c) + ", " + metric.String()
			tiles = append(tiles, tile{title, tileWidth, stripPitch, func(canvas *svg.SVG) {
				canvas.Translate(stripIndent, 26)
				drawStrip(canvas, c, metric)
				canvas.Gend()
			}})
		}
	}
	return tiles
}

func drawStrip(canvas *svg.SVG, c summary.Case, metric results.Metric) {
	byStart := func(a, b results.Sample) int { return a.Started.Compare(b.Started) }
	start, end := slices.MinFunc(c.Samples, byStart).Started, slices.MaxFunc(c.Samples, byStart).Started
	elapsed := axis{reach: max(end.Sub(start).Seconds(), 1), pixels: stripWidth}

	canvas.Text(0, -10, shorten(caseTitle(c), 32)+": "+metric.String(), bold)
	for _, factor := range []float64{1 / stripReach, 1, stripReach} {
		canvas.Line(0, stripLevel(factor), stripWidth, stripLevel(factor), stroke(rule))
		canvas.Text(-8, stripLevel(factor)+4, fmt.Sprintf("%g×", factor), flushRight, fill(muted))
	}
	canvas.Text(0, stripHeight+16, start.UTC().Format("15:04:05 UTC"), fill(muted))
	canvas.Text(stripWidth, stripHeight+16, fmt.Sprintf("%.0f s later", elapsed.reach), flushRight, fill(muted))

	medians := map[string]float64{}
	for _, client := range c.Clients {
		medians[client] = c.Time(client, metric).Median
	}
	for _, sample := range c.Samples {
		level, style, outcome := 0, fill(alarm), string(sample.Status)
		if sample.Status == results.OK {
			level = stripLevel(sample.Time(metric) / medians[sample.Client])
			style, outcome = barStyle(c.Client(sample.Client)), digits(sample.Time(metric)*1e3)+" ms"
		}
		// svgo cannot put a title inside a circle, and a group around each dot would double the page.
		fmt.Fprintf(canvas.Writer, `<circle cx="%d" cy="%d" r="3" %s>%s</circle>`+"\n",
			elapsed.length(sample.Started.Sub(start).Seconds()), level, style,
			element("title", fmt.Sprintf("%s, round %d: %s", sample.Client, sample.Round, outcome)))
	}
}

// stripLevel puts a factor on a log scale, and a factor beyond the reach on the edge.
func stripLevel(factor float64) int {
	height := min(max(math.Log(factor)/math.Log(stripReach), -1), 1)
	return int(math.Round(stripHeight / 2 * (1 - height)))
}
