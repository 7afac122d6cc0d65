package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	svg "github.com/ajstarks/svgo"
)

// A picture is linked from Markdown by its file. A web page inlines its tiles, which stand side by side on a
// wide screen and below each other on a phone.
type picture struct {
	description, file string
	// legend is a row of small tiles above the others.
	legend []tile
	tiles  []tile
}

// A tile is a part of a picture that can stand alone.
type tile struct {
	title         string
	width, height int
	draw          func(*svg.SVG)
}

// Lengths are in pixels. A chart is about as wide as a README's column, so that text keeps its size there.
const (
	chartWidth = 900
	margin     = 16
	gutter     = 20
	panelGap   = 12
	barHeight  = 11
	// Two tiles of tileWidth make a chart's width.
	tileWidth = (chartWidth - 2*margin - gutter) / 2
)

func (p picture) markdown() string    { return "![" + escape(p.description) + "](" + p.file + ")\n" }
func (p picture) plain(Screen) string { return "" }

func (p picture) html() string {
	return inlineTiles(p.legend) + inlineTiles(p.tiles)
}

func inlineTiles(tiles []tile) string {
	if len(tiles) == 0 {
		return ""
	}
	var text strings.Builder
	for _, t := range tiles {
		var drawn strings.Builder
		canvas := startCanvas(&drawn, t.title, t.width, t.height)
		t.draw(canvas)
		canvas.End()
		// What comes before the root element is for a file of its own.
		text.WriteString(drawn.String()[strings.Index(drawn.String(), "<svg"):])
	}
	return "<figure class=\"tiles\">\n" + text.String() + "</figure>\n"
}

// svg lays the tiles out in rows, as a file.
func (p picture) svg() string {
	type placed struct {
		tile
		left, top int
	}
	var all []placed
	width, bottom := 0, 0
	for _, tiles := range [][]tile{p.legend, p.tiles} {
		left, top := margin, bottom+panelGap
		for _, t := range tiles {
			if left+t.width > chartWidth-margin {
				left, top = margin, bottom+panelGap
			}
			all = append(all, placed{t, left, top})
			width, bottom = max(width, left+t.width+margin), max(bottom, top+t.height)
			left += t.width + gutter
		}
	}
	var text strings.Builder
	canvas := startCanvas(&text, p.description, width, bottom+panelGap)
	canvas.Style("text/css", darkColours)
	canvas.Rect(0, 0, width, bottom+panelGap, fill(paper)) // A page of the other shade must not show through.
	for _, t := range all {
		canvas.Translate(t.left, t.top)
		t.draw(canvas)
		canvas.Gend()
	}
	canvas.End()
	return text.String()
}

func startCanvas(w io.Writer, title string, width, height int) *svg.SVG {
	canvas := svg.New(w)
	canvas.Start(width, height, fmt.Sprintf(`viewBox="0 0 %d %d"`, width, height),
		`font-family="Helvetica, Arial, 'Liberation Sans', sans-serif"`, `font-size="11"`, fill(ink), `role="img"`)
	canvas.Title(oneLine(title))
	return canvas
}

// An axis turns values from zero to its reach into lengths, and cuts off greater values.
type axis struct {
	reach  float64
	pixels int
}

func (a axis) length(value float64) int {
	return int(math.Round(min(value/a.reach, 1) * float64(a.pixels)))
}

const (
	paper  = "#ffffff"
	ink    = "#1f2328"
	muted  = "#59636e"
	rule   = "#d1d9e0"
	accent = "#0b62d6"
	alarm  = "#cf222e"
)

// darkColours is a style sheet that redraws any picture for a dark screen.
var darkColours = func() string {
	text := "@media (prefers-color-scheme: dark) {\n"
	for _, pair := range [][2]string{
		{paper, "#0d1117"}, {ink, "#e6edf3"}, {muted, "#9198a1"}, {rule, "#3d444d"},
		{accent, "#4493f8"}, {alarm, "#ff7b72"}, {standardGrey, "#656c76"}, {baselineCream, "#3b2e00"},
	} {
		text += fmt.Sprintf("[fill=\"%s\"] { fill: %s; } [stroke=\"%[1]s\"] { stroke: %[2]s; }\n", pair[0], pair[1])
	}
	return text + "}\n"
}()

const (
	bold       = `font-weight="bold"`
	centred    = `text-anchor="middle"`
	flushRight = `text-anchor="end"`
)

func fill(colour string) string   { return `fill="` + colour + `"` }
func stroke(colour string) string { return `stroke="` + colour + `"` }
