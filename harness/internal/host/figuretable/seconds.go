package figuretable

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const timeUnits = `s|secs?|seconds?|ms|msecs?|milliseconds?|[uµμ]s|microseconds?`

var (
	// A number, with any marks, then perhaps a unit.
	timePattern = regexp.MustCompile(`^\+?([\d.,'’\p{Zs}]*\d(?:e[-+]?\d{1,2})?)\p{Zs}*(` + timeUnits + `)?$`)
	// 1,154 and 1.154 are a little over one or over a thousand, by country.
	eitherWay = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	thousands = regexp.MustCompile(`^[1-9]\d{0,2}(\D\d{3})+$`)
	notDigit  = regexp.MustCompile(`\D`)
)

// withUnit gives a bare number the unit of its row or column.
func withUnit(text, unit string) string {
	parts := timePattern.FindStringSubmatch(strings.ToLower(text))
	if parts != nil && parts[2] == "" && unit != "seconds" {
		return strings.TrimSpace(text + " " + unit)
	}
	return text
}

// splitTime returns a time's number and how many of its unit make a second, or nothing.
func splitTime(text string) (number string, perSecond float64) {
	switch parts := timePattern.FindStringSubmatch(strings.ToLower(text)); {
	case parts == nil:
		return "", 0
	case parts[2] == "" || parts[2][0] == 's':
		return parts[1], 1
	case strings.HasPrefix(parts[2], "ms") || strings.HasPrefix(parts[2], "milli"):
		return parts[1], 1e3
	default:
		return parts[1], 1e6
	}
}

// decimalMark returns the mark of a table's times, or 0 if nothing settles it.
func decimalMark(rows []textRow, separator rune) byte {
	var point, comma, anyPoint, whole, small bool
	for _, row := range rows {
		for _, text := range []string{row.first, row.second} {
			number, perSecond := splitTime(text)
			if last := strings.LastIndexAny(number, ".,"); eitherWay.MatchString(number) {
				anyPoint, small = anyPoint || number[last] == '.', small || perSecond > 1
			} else if last >= 0 {
				point, comma = point || number[last] == '.', comma || number[last] == ','
			} else {
				whole = whole || perSecond > 1
			}
		}
	}
	// No query here takes a thousand seconds, but many take a thousand milliseconds.
	mayBeThousands := small && (whole || anyPoint && separator == ';')
	switch {
	case point == comma && (point || mayBeThousands):
		return 0
	case point, anyPoint && !comma:
		return '.'
	case comma, separator == ';': // spreadsheets choose it where the comma is the decimal mark
		return ','
	}
	return 0
}

// parseSeconds reads a time. It returns 0 for an empty cell.
func parseSeconds(text string, tableMark byte) (float64, error) {
	if text == "" {
		return 0, nil
	}
	whole, perSecond := splitTime(text)
	if eitherWay.MatchString(whole) && strings.IndexByte(whole, tableMark) < 0 {
		return 0, fmt.Errorf("%q may or may not have a decimal mark: "+
			"use one mark in the whole table, and none for thousands", text)
	}
	fraction, repeatedMark := "", false
	if last := strings.LastIndexAny(whole, ".,"); last >= 0 {
		repeatedMark = strings.IndexByte(whole, whole[last]) < last
		whole, fraction = whole[:last], "."+whole[last+1:]
	}
	if thousands.MatchString(whole) {
		whole = notDigit.ReplaceAllString(whole, "")
	}
	number, err := strconv.ParseFloat(whole+fraction, 64)
	if err != nil || number == 0 || repeatedMark {
		return 0, fmt.Errorf("%q is not a time: write a number above zero, like 0.653, in the unit s, ms or µs", text)
	}
	return number / perSecond, nil
}
