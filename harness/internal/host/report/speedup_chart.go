package report

import (
	"fmt"
	"math"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/stats"
)

const speedupsFile = "speedups.svg"

// A SpeedupChart has bars that grow from 1× on a log scale: to the right for a win, and to the left for a loss.
type SpeedupChart struct {
	Title string
	// Series names the colours of the bars.
	Series []string
	Rows   []ChartRow
}

// A ChartRow is a group of bars under one name.
type ChartRow struct {
	Title, Subtitle string
	Bars            []Bar
}

// A Bar is a speed-up with its interval. The note follows its figure.
type Bar struct {
	Series  int
	Speedup stats.Estimate
	Note    string
}

// Lengths are in pixels.
const (
	speedupsWidth = 720
	speedupsTop   = 56
	speedupsLeft  = 260
	speedupsPlot  = 330
	barPitch      = 13
	chartRowGap   = 9
	axisHeight    = 36
)

var seriesColours = []string{"#d98c00", accent, "#009e73", "#cc79a7"}

// SVG returns the chart as a file.
func (c SpeedupChart) SVG() string {
	return c.picture("").svg()
}

func (c SpeedupChart) picture(file string) picture {
	height := speedupsTop + axisHeight
	for _, row := range c.Rows {
		height += row.height()
	}
	draw := func(canvas *svg.SVG) { c.draw(canvas, height-axisHeight) }
	return picture{description: c.Title, file: file, tiles: []tile{{c.Title, speedupsWidth, height, draw}}}
}

func (r ChartRow) height() int {
	return max(len(r.Bars), 2)*barPitch + chartRowGap
}

// extent returns the ends of a log axis that has room for the speed-ups, as powers of two.
func extent(speedups []stats.Estimate) (low, high float64) {
	low, high = -1, 1
	for _, speedup := range speedups {
		if speedup.N > 0 {
			power := math.Log2(speedup.Median)
			low, high = min(low, math.Floor(power)), max(high, math.Ceil(power))
		}
	}
	return low, high
}

func (c SpeedupChart) draw(canvas *svg.SVG, bottom int) {
	var speedups []stats.Estimate
	for _, row := range c.Rows {
		for _, bar := range row.Bars {
			speedups = append(speedups, bar.Speedup)
		}
	}
	low, high := extent(speedups)
	x := func(speedup float64) int {
		return speedupsLeft + axis{high - low, speedupsPlot}.length(max(math.Log2(speedup)-low, 0))
	}
	shared := "" // A subtitle that every row has goes into the title.
	if subtitles := distinct(c.Rows, func(r ChartRow) string { return r.Subtitle }); len(subtitles) == 1 {
		shared = ": " + shorten(subtitles[0], 36)
	}
	canvas.Text(0, 18, oneLine(c.Title)+shared, `font-size="15"`, bold)
	left := 0
	for i, name := range c.Series {
		name = shorten(name, 45)
		canvas.Rect(left, 30, 14, barHeight, fill(seriesColours[i]))
		canvas.Text(left+19, 40, name)
		left += 40 + 6*len(name)
	}
	step := math.Ceil((high - low) / 9)
	for power := math.Ceil(low/step) * step; power <= high; power += step {
		tick := math.Exp2(power)
		canvas.Line(x(tick), speedupsTop-4, x(tick), bottom, stroke(rule))
		canvas.Text(x(tick), bottom+13, tickLabel(power), centred, fill(muted))
	}
	canvas.Text(x(1)-8, bottom+29, "← slower", flushRight, fill(muted))
	canvas.Text(x(1)+8, bottom+29, "faster →   (log scale, with 95% intervals)", fill(muted))

	top := speedupsTop
	for _, row := range c.Rows {
		if shared != "" {
			row.Subtitle = ""
		}
		canvas.Text(speedupsLeft-10, top+10, shorten(row.Title, 46), flushRight)
		canvas.Text(speedupsLeft-10, top+10+barPitch, shorten(row.Subtitle, 46), flushRight, fill(muted))
		for i, bar := range row.Bars {
			bar.draw(canvas, x, top+i*barPitch)
		}
		top += row.height()
	}
	canvas.Line(x(1), speedupsTop-4, x(1), bottom, stroke(muted))
}

// tickLabel writes a power of two, as in 4× or 1/4×.
func tickLabel(power float64) string {
	return fmt.Sprintf("%s%g×", when(power < 0, "1/"), math.Exp2(math.Abs(power)))
}

func (b Bar) draw(canvas *svg.SVG, x func(float64) int, top int) {
	canvas.Text(speedupsLeft+speedupsPlot+10, top+10, bareFactor(b.Speedup)+" "+shorten(b.Note, 14))
	if b.Speedup.N == 0 {
		return
	}
	start, end := min(x(1), x(b.Speedup.Median)), max(x(1), x(b.Speedup.Median))
	canvas.Rect(start, top, max(end-start, 1), barHeight, fill(seriesColours[b.Series]))
	if low, high := x(b.Speedup.Low), x(b.Speedup.High); high > low {
		canvas.Rect(low, top+barHeight/2, high-low, 1, fill(ink))
	}
}

// runChart has every featured client's speed-up in every case.
func runChart(run results.Run) document {
	chart := SpeedupChart{Title: "Speed-up over the fastest standard client"}
	series := map[results.Metric]int{}
	for _, r := range answerRows(run, featuredClients(run.Plan)) {
		row := ChartRow{Title: shortTitle(r.ID), Subtitle: r.client}
		for _, l := range leadsOf(r.client, r.Case) {
			if _, seen := series[l.metric]; !seen {
				series[l.metric] = len(chart.Series)
				chart.Series = append(chart.Series, l.metric.String())
			}
			row.Bars = append(row.Bars, Bar{series[l.metric], l.speedup, l.over})
		}
		if len(row.Bars) > 0 {
			chart.Rows = append(chart.Rows, row)
		}
	}
	if len(chart.Rows) == 0 {
		return nil
	}
	return document{chart.picture(speedupsFile)}
}
