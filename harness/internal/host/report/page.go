package report

import (
	_ "embed"
	"fmt"
	"html"
	"slices"
	"strings"

	"flightbench/harness/internal/host/summary"
)

//go:embed page.css
var styleSheet string

// webPage is a run as one self-contained page.
func (a account) webPage() string {
	page := slices.Concat(a.overview(), timesSection(a.run), document{
		heading{2, "Every sample over time"},
		paragraph("Each dot is a sample's time divided by its client's median, in the colours above. Point at a dot " +
			"to read it. A dot beyond the scale sits on the edge, and a red dot is a failed sample."),
		picture{tiles: timeline(summary.Cases(a.run))},
	})
	if a.verdict != nil {
		page.add(verdictDetail(*a.verdict)...)
	}
	page.add(details(a.run)...)
	return fmt.Sprintf(`<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
%s
<style>
%s</style>
%s</html>
`, element("title", a.title()), styleSheet+darkColours, page.render(block.html))
}

func element(tag, text string) string {
	return "<" + tag + ">" + html.EscapeString(oneLine(text)) + "</" + tag + ">"
}

func (h heading) html() string   { return element(fmt.Sprint("h", h.level), h.text) + "\n" }
func (p paragraph) html() string { return element("p", string(p)) + "\n" }

func (l list) html() string {
	var items strings.Builder
	for _, item := range l {
		items.WriteString(element("li", item) + "\n")
	}
	return "<ul>\n" + items.String() + "</ul>\n"
}
