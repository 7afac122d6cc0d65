package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/verdict"
)

// MachinesFile is the name of the page that shows many results side by side.
const MachinesFile = "machines.html"

var (
	//go:embed machines.gohtml
	machinesSource   string
	machinesTemplate = template.Must(template.New(MachinesFile).Parse(machinesSource))
	//go:embed machines.js
	machinesScript string
)

// A Column is one result on the page of many machines. Its Verdict is nil if the result was not judged.
type Column struct {
	Result  verdict.Result
	Verdict *verdict.Verdict
}

type machinesPage struct {
	Style   template.CSS
	Script  template.JS
	Columns []machineHeader
	Filters []rowFilter
	Rows    []*machinesRow
}

type machineHeader struct{ Title, Setup, Verdict, Conclusion string }

// A rowFilter has a checkbox for each value that the rows have.
type rowFilter struct {
	Name   string
	Values []string
}

type machinesRow struct {
	Case, Metric, Client string
	// Tags has the row's value for each of filterNames.
	Tags  []string
	Cells []machineCell
}

var filterNames = []string{"Client", "Metric", "Workload", "Conditions"}

type machineCell struct {
	Speedup              float64
	Text, Times, Tooltip string
	// Shade is from 0 to 100, and Class says whether it is that of a win or a loss.
	Shade int
	Class string
}

// WriteMachines writes one self-contained page with a column for each result.
func WriteMachines(dir string, columns []Column) error {
	page := machinesPage{Style: template.CSS(styleSheet), Script: template.JS(machinesScript), Rows: machineRows(columns)}
	for _, column := range columns {
		header := machineHeader{Title: column.Result.Title(), Setup: Setup(column.Result.Record())}
		if v := column.Verdict; v != nil {
			header.Verdict = outcomeNames[v.Outcome()] + " against " + v.Reference.Name
			header.Conclusion = joinSentences(conclusion(*v), explanations(*v))
		}
		page.Columns = append(page.Columns, header)
	}
	for i, name := range filterNames {
		values := distinct(page.Rows, func(row *machinesRow) string { return row.Tags[i] })
		page.Filters = append(page.Filters, rowFilter{name, values})
	}
	var text strings.Builder
	if err := machinesTemplate.Execute(&text, page); err != nil {
		return err
	}
	return writeFile(dir, MachinesFile, text.String())
}

// machineRows has a row for each client, case and metric that any result has.
// The rows that most results share come first.
func machineRows(columns []Column) (rows []*machinesRow) {
	index := map[verdict.Subject]*machinesRow{}
	for i, column := range columns {
		for _, c := range inReadingOrder(column.Result.Cases) {
			subjects, _ := c.Split(c.RealClients())
			for _, client := range subjects {
				for _, metric := range c.ID.PrimaryMetrics() {
					l := leadOf(c, metric, client)
					if l.speedup.N == 0 && len(c.Failures(client)) == 0 {
						continue
					}
					subject := verdict.Subject{Case: c.ID, Metric: metric, Client: client}
					if index[subject] == nil {
						index[subject] = newMachinesRow(subject, len(columns))
						rows = append(rows, index[subject])
					}
					index[subject].Cells[i] = newMachineCell(l)
				}
			}
		}
	}
	filled := func(row *machinesRow) int {
		return len(filter(row.Cells, func(c machineCell) bool { return c.Text != "" }))
	}
	slices.SortStableFunc(rows, func(a, b *machinesRow) int { return filled(b) - filled(a) })
	return rows
}

func newMachinesRow(s verdict.Subject, columns int) *machinesRow {
	conditions := strings.Join(s.Case.Labels(), ", ")
	return &machinesRow{
		Case: shortTitle(s.Case), Metric: s.Metric.String(), Client: s.Client, Cells: make([]machineCell, columns),
		Tags: []string{s.Client, s.Metric.String(), s.Case.Workload, conditions + when(conditions == "", "default")},
	}
}

func newMachineCell(l lead) machineCell {
	if failures := l.Failures(l.client); len(failures) > 0 {
		return machineCell{Text: string(failures[0].Status), Tooltip: failures[0].Detail, Class: "loss", Shade: 100}
	}
	const darkestAt = 10 // times as fast, or as slow
	unit := " ms"
	if l.metric == results.Throughput {
		unit = "/s"
	}
	return machineCell{
		Speedup: rounded(l.speedup.Median),
		Text:    l.marked(),
		Times: fmt.Sprintf("%s%s; %s %s%[2]s",
			inUnit(l.metric, l.Time(l.client, l.metric)), unit, l.over, inUnit(l.metric, l.Time(l.over, l.metric))),
		Tooltip: factor(l.speedup),
		Shade:   int(100 * min(math.Abs(math.Log(l.speedup.Median))/math.Log(darkestAt), 1)),
		Class:   when(l.speedup.Median > 1, "win") + when(l.speedup.Median < 1, "loss"),
	}
}

// PrintMachines shows each result's machine and verdict, and counts its wins and losses.
func PrintMachines(w io.Writer, columns []Column, screen Screen) error {
	t := table{cells("Result", "Machine", "Wins", "Losses", "Verdict")}
	var page document
	var judged []verdict.Verdict
	for _, column := range columns {
		var leads []lead
		if subjects := subjectsOf(planOf(column.Result)); len(subjects) > 0 {
			leads = leadsOf(subjects[0], column.Result.Cases...)
		}
		exact := column.Result.Run == nil
		wins := filter(leads, func(l lead) bool { return l.won() || exact && l.speedup.Median > 1 })
		losses := filter(leads, func(l lead) bool { return l.lost() || exact && l.speedup.Median < 1 })
		outcome := absent
		if v := column.Verdict; v != nil {
			outcome, judged = outcomeNames[v.Outcome()], append(judged, *v)
			if screen.Detail {
				page.add(heading{1, v.Measured.Name})
				page.add(slices.Concat(verdictAnswer(*v, ""), verdictDetail(*v))...)
			}
		}
		t.addRow(column.Result.Title(), machineName(column.Result.Record()),
			fmt.Sprint(len(wins)), fmt.Sprint(len(losses)), outcome)
	}
	caption := []string{"Wins and losses count the comparisons with the fastest standard client."}
	if len(judged) > 0 {
		others := distinct(filter(judged, func(v verdict.Verdict) bool { return !v.SameAdapter }),
			func(v verdict.Verdict) string { return v.Measured.Name })
		caption = append(caption, "The verdicts are against "+judged[0].Reference.Name+
			when(len(others) > 0, ", whose adapter is not that of "+listed(others, 4))+".")
	}
	page.add(t)
	page.addSentences(caption...)
	return show(w, page, screen)
}

func planOf(result verdict.Result) results.Plan {
	if result.Run != nil {
		return result.Run.Plan
	}
	return result.AsRun().Plan
}
