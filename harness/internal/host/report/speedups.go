package report

import (
	"math"
	"slices"

	svg "github.com/ajstarks/svgo"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/summary"
)

// The chart of speed-ups is a whole run on one screen: a tile for each query, and in it a bar for each
// entrant in each case. Bars grow from 1× on a log scale, to the right for a win and to the left for a loss.
const (
	speedupsFile   = "speedups.svg"
	speedupsHeader = 50
	speedupsTop    = 28
	speedupsNames  = 176
	speedupsLabel  = 80 // room for "0.987× unclear"
)

// A speedupBar is a race, with the name of its row.
type speedupBar struct {
	race
	name    string
	variant bool
}

// speedupBars returns the bars of each query. Those of cases under load come last, with the second query's.
func speedupBars(run results.Run) [][]speedupBar {
	bars, entrants := make([][]speedupBar, len(results.ConnectionMetrics())), entrantsOf(run.Plan)
	for _, c := range inReadingOrder(summary.Cases(run)) {
		yardsticks, title := c.ID.PrimaryMetrics(), shortTitle(c)
		for i, client := range entrants {
			if len(racesOf(group{c}, client)) == 0 {
				continue
			}
			name, variant := rowName(title, client, i == 0), c.Client(client).Variant
			title = ditto
			for n, by := range yardsticks {
				column := len(bars) - len(yardsticks) + n
				bars[column] = append(bars[column], speedupBar{raceOf(c, by, client), name, variant != ""})
			}
		}
	}
	return slices.DeleteFunc(bars, func(column []speedupBar) bool { return len(column) == 0 })
}

func speedupTiles(run results.Run) (tiles []tile) {
	columns := speedupBars(run)
	var left, right float64
	for _, bar := range slices.Concat(columns...) {
		if bar.speedup.N > 0 {
			left, right = max(left, -math.Log2(bar.speedup.Median)), max(right, math.Log2(bar.speedup.Median))
		}
	}
	// A loss has its label on the right too, so only wins need room beyond their bars.
	scale := axis{max(left+right, 1), tileWidth - speedupsNames - speedupsLabel}
	origin := speedupsNames + scale.length(left)
	for _, bars := range columns {
		title := capitalised(bars[0].by.String())
		if last := bars[len(bars)-1].by.String(); last != bars[0].by.String() {
			title += ", or " + last
		}
		height := speedupsTop + len(bars)*rowHeight
		tiles = append(tiles, tile{title, tileWidth, height, func(canvas *svg.SVG) {
			canvas.Text(speedupsNames, 17, title, `font-size="13"`, bold)
			for row, bar := range bars {
				bar.draw(canvas, scale, origin, speedupsTop+row*rowHeight)
			}
			canvas.Line(origin, speedupsTop-3, origin, height-2, stroke(muted))
		}})
	}
	return tiles
}

func (b speedupBar) draw(canvas *svg.SVG, scale axis, origin, top int) {
	baseline := top + barHeight - 1
	canvas.Text(speedupsNames-6, baseline, shorten(b.name, 31), flushRight)
	if b.speedup.N == 0 {
		return
	}
	style, label := ordinaryBar, bareFactor(b.speedup)+" unclear"
	switch {
	case b.won() && b.variant:
		style, label = variantBar, digits(b.margin())+"× faster"
	case b.won():
		style, label = flightBar, digits(b.margin())+"× faster"
	case b.lost():
		style, label = fill(alarm), digits(b.margin())+"× slower"
	}
	length := max(scale.length(math.Log2(b.margin())), 1)
	end := origin + length
	if b.speedup.Median < 1 {
		end = origin
	}
	canvas.Rect(end-length, top, length, barHeight, style)
	canvas.Text(end+5, baseline, label)
}

func speedupsTitle(p results.Plan) string {
	return entrantsOf(p)[0] + " against the fastest ordinary client"
}

func speedupsChart(run results.Run, tiles []tile) string {
	title := speedupsTitle(run.Plan)
	return tiledFile(title, len(tiles), speedupsHeader, func(canvas *svg.SVG) {
		canvas.Text(margin, 26, oneLine(title), `font-size="16"`, bold)
		canvas.Text(margin, 44, "Medians of "+roundsOf(run.Plan)+", on a log scale. "+oneLine(setting(run.Record)), fill(muted))
	}, tiles)
}

// speedupsSection is left out where the answer's table has a row for every case.
func speedupsSection(run results.Run) document {
	tiles := speedupTiles(run)
	if len(tiles) == 0 || !folded(groupsOf(summary.Cases(run))) {
		return nil
	}
	return document{heading{2, "Every case"}, picture{description: speedupsTitle(run.Plan), file: speedupsFile, tiles: tiles}}
}
