package results

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// firstColumns has the columns with which each format was first released. It never changes: a column
// that was added since is missing from earlier runs of the format, and reads as zero there.
var firstColumns = [Format + 1]string{
	1: "workload rows client round seconds first_seconds connect_seconds client_cpu_seconds server_cpu_seconds " +
		"client_peak_bytes server_peak_bytes started wall_seconds steal_seconds other_cpu_seconds " +
		"throttled_seconds swapped_bytes status detail",
	2: "server result_rows result_bytes steady_seconds network tls wire_bytes connections rate " +
		"queries_per_second p50_seconds p95_seconds p99_seconds pinning encrypted",
}

// requiredColumns returns the columns that every run of a format has.
func requiredColumns(format int) []string {
	return strings.Fields(strings.Join(firstColumns[:format+1], " "))
}

func sampleHeader() []string {
	var names []string
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

func encodeSample(sample Sample) []string {
	var fields []string
	for _, c := range columns {
		fields = append(fields, c.format(&sample))
	}
	return fields
}

func (s Sample) validate() error {
	switch {
	case !slices.Contains(statuses, s.Status):
		return fmt.Errorf("its status %q is none of %v", s.Status, statuses)
	case s.Status == OK && !(s.Seconds > 0 && s.FirstSeconds > 0):
		return errors.New("its status is ok, but a query took no time")
	}
	return nil
}

// A turn is a sample's place in the plan.
type turn struct {
	of     CaseID
	client string
	round  int
}

// A sampleReader reads samples.csv line by line, so that damage cannot spread to later lines.
type sampleReader struct {
	width int
	// places has the field of each of the columns, or -1.
	places []int
	// rounds has how many the plan gives each turn, which is keyed without its round.
	rounds map[turn]int
	lineOf map[turn]int
}

func decodeSamples(text string, record Record) ([]Sample, error) {
	header, body, _ := strings.Cut(text, "\n")
	reader, err := newSampleReader(header, record)
	if err != nil {
		return nil, fmt.Errorf("line 1 %w: restore the file as the run wrote it", err)
	}
	var samples []Sample
	number := 1
	for line := range strings.Lines(body) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		fields, err := splitLine(line)
		if !strings.HasSuffix(line, "\n") && reader.isTorn(fields, err) {
			break // a run that was killed may have written half of its last line
		}
		var sample Sample
		if err == nil {
			sample, err = reader.decode(fields)
		}
		if err == nil {
			err = reader.place(sample, number)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

func splitLine(line string) ([]string, error) {
	if !strings.Contains(line, `"`) {
		return strings.Split(strings.TrimRight(line, "\r\n"), ","), nil
	}
	fields, err := csv.NewReader(strings.NewReader(line)).Read()
	if damage, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, damage.Err
	}
	return fields, err
}

func newSampleReader(header string, record Record) (*sampleReader, error) {
	names, err := splitLine(header)
	if err != nil {
		return nil, fmt.Errorf("is no header (%w)", err)
	}
	reader := &sampleReader{width: len(names), rounds: map[turn]int{}, lineOf: map[turn]int{}}
	for _, c := range columns {
		place := slices.Index(names, c.name)
		if place < 0 && slices.Contains(requiredColumns(record.Format), c.name) {
			return nil, fmt.Errorf("has no column %q", c.name)
		}
		reader.places = append(reader.places, place)
	}
	for _, c := range record.Plan.Cases {
		for _, server := range record.Plan.Servers {
			for _, client := range c.Clients {
				reader.rounds[turn{of: c.On(server.Name), client: client}] = record.Plan.RoundsOf(c)
			}
		}
	}
	return reader, nil
}

// isTorn reports whether a line could be the beginning of a whole one.
func (r *sampleReader) isTorn(fields []string, splitErr error) bool {
	if splitErr != nil {
		return errors.Is(splitErr, csv.ErrQuote)
	}
	if len(fields) != r.width {
		return len(fields) < r.width
	}
	last := r.width - 1
	return r.places[len(columns)-1] == last && encryptedColumn.parse(&Sample{}, fields[last]) != nil
}

func (r *sampleReader) decode(fields []string) (Sample, error) {
	if len(fields) != r.width {
		return Sample{}, fmt.Errorf("it has %d fields, and the header %d", len(fields), r.width)
	}
	var sample Sample
	for i, c := range columns {
		if r.places[i] < 0 {
			continue
		}
		if err := c.parse(&sample, fields[r.places[i]]); err != nil {
			return Sample{}, fmt.Errorf("%s is %.40q: %w", c.name, fields[r.places[i]], err)
		}
	}
	return sample, sample.validate()
}

// place checks that the plan has this turn, and that no earlier line took it.
func (r *sampleReader) place(sample Sample, line int) error {
	place := turn{of: sample.Case(), client: sample.Client}
	if sample.Round < 1 || sample.Round > r.rounds[place] {
		return fmt.Errorf("the plan in %s has no round %d of %q at %q", recordFile, sample.Round, sample.Client,
			sample.Case())
	}
	place.round = sample.Round
	if earlier, repeated := r.lineOf[place]; repeated {
		return fmt.Errorf("it repeats the case, client and round of line %d: remove one", earlier)
	}
	r.lineOf[place] = line
	return nil
}
