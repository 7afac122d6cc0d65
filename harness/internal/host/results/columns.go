package results

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A column ties a column of samples.csv to a field of a Sample.
type column struct {
	name   string
	format func(*Sample) string
	parse  func(*Sample, string) error
	// value is set for a measurement.
	value func(Sample) float64
}

// columns are in the file's order. Readers find a column by its name. The last column cannot be cut
// short unnoticed, so a torn line never passes for a whole line.
var columns = slices.Concat([]column{
	textColumn("workload", func(s *Sample) *string { return &s.Workload }),
	countColumn("rows", func(s *Sample) *int64 { return &s.Rows }),
	textColumn("client", func(s *Sample) *string { return &s.Client }),
	countColumn("round", func(s *Sample) *int { return &s.Round }),
	measured("seconds", func(s *Sample) *float64 { return &s.Seconds }),
	measured("first_seconds", func(s *Sample) *float64 { return &s.FirstSeconds }),
	measured("connect_seconds", func(s *Sample) *float64 { return &s.ConnectSeconds }),
	measured("client_cpu_seconds", func(s *Sample) *float64 { return &s.ClientCPUSeconds }),
	measured("server_cpu_seconds", func(s *Sample) *float64 { return &s.ServerCPUSeconds }),
	counted("client_peak_bytes", func(s *Sample) *int64 { return &s.ClientPeakBytes }),
	counted("server_peak_bytes", func(s *Sample) *int64 { return &s.ServerPeakBytes }),
	startedColumn,
	numberColumn("wall_seconds", func(s *Sample) *float64 { return &s.WallSeconds }),
	numberColumn("steal_seconds", func(s *Sample) *float64 { return &s.StealSeconds }),
	numberColumn("other_cpu_seconds", func(s *Sample) *float64 { return &s.OtherCPUSeconds }),
	numberColumn("throttled_seconds", func(s *Sample) *float64 { return &s.ThrottledSeconds }),
	countColumn("swapped_bytes", func(s *Sample) *int64 { return &s.SwappedBytes }),
	textColumn("status", func(s *Sample) *Status { return &s.Status }),
	textColumn("detail", func(s *Sample) *string { return &s.Detail }),

	textColumn("server", func(s *Sample) *string { return &s.Server }),
	countColumn("result_rows", func(s *Sample) *int64 { return &s.ResultRows }),
	countColumn("result_bytes", func(s *Sample) *int64 { return &s.ResultBytes }),
	measured("steady_seconds", func(s *Sample) *float64 { return &s.SteadySeconds }),
}, conditionColumns(), []column{
	counted("wire_bytes", func(s *Sample) *int64 { return &s.WireBytes }),
	measured("queries_per_second", func(s *Sample) *float64 { return &s.QueriesPerSecond }),
	measured("p50_seconds", func(s *Sample) *float64 { return &s.P50Seconds }),
	measured("p95_seconds", func(s *Sample) *float64 { return &s.P95Seconds }),
	measured("p99_seconds", func(s *Sample) *float64 { return &s.P99Seconds }),
	counted("server_read_bytes", func(s *Sample) *int64 { return &s.ServerReadBytes }),
	measured("gateway_cpu_seconds", func(s *Sample) *float64 { return &s.GatewayCPUSeconds }),
	textColumn("scan", func(s *Sample) *string { return &s.Scan }),
	textColumn("shared_memory", func(s *Sample) *string { return &s.SharedMemory }),
	encryptedColumn,
})

func conditionColumns() []column {
	var all []column
	for _, condition := range allConditions {
		all = append(all, column{name: condition.Name, format: func(s *Sample) string {
			if condition.IsDefault(s.Conditions) {
				return condition.field.storedDefault
			}
			return condition.Value(s.Conditions)
		}, parse: func(s *Sample, text string) error {
			if text == condition.field.storedDefault {
				return nil
			}
			return condition.Set(&s.Conditions, text)
		}})
	}
	return all
}

// A Measurement is a figure of a client's work, named as its column is.
type Measurement struct {
	Name string
	Of   func(Sample) float64
}

// Measurements lists them all.
func Measurements() []Measurement {
	var all []Measurement
	for _, c := range columns {
		if c.value != nil {
			all = append(all, Measurement{c.name, c.value})
		}
	}
	return all
}

func measured(name string, field func(*Sample) *float64) column {
	c := numberColumn(name, field)
	c.value = func(s Sample) float64 { return *field(&s) }
	return c
}

func counted(name string, field func(*Sample) *int64) column {
	c := countColumn(name, field)
	c.value = func(s Sample) float64 { return float64(*field(&s)) }
	return c
}

// A spreadsheet runs text that starts with one of =+-@ as a formula, unless an
// apostrophe comes first.
const needsApostrophe = "=+-@'\t"

// One sample is one line, so that a torn last line is easy to tell.
var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

func textColumn[T ~string](name string, field func(*Sample) *T) column {
	return column{name: name, format: func(s *Sample) string {
		text := lineBreaks.Replace(strings.ToValidUTF8(string(*field(s)), "\uFFFD"))
		if strings.IndexAny(text, needsApostrophe) == 0 {
			return "'" + text
		}
		return text
	}, parse: func(s *Sample, text string) error {
		*field(s) = T(strings.TrimPrefix(text, "'"))
		return nil
	}}
}

func countColumn[T int | int64](name string, field func(*Sample) *T) column {
	return column{name: name, format: func(s *Sample) string {
		return strconv.FormatInt(int64(*field(s)), 10)
	}, parse: func(s *Sample, text string) error {
		count, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return errors.New("not a whole number")
		}
		*field(s) = T(count)
		return nil
	}}
}

func numberColumn(name string, field func(*Sample) *float64) column {
	return column{name: name, format: func(s *Sample) string {
		// Nanoseconds are all that a clock gives; more digits are rounding noise.
		return strconv.FormatFloat(math.Round(*field(s)*1e9)/1e9, 'f', -1, 64)
	}, parse: func(s *Sample, text string) error {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return errors.New("not a number")
		}
		*field(s) = number
		return nil
	}}
}

var startedColumn = column{name: "started", format: func(s *Sample) string {
	return s.Started.UTC().Format("2006-01-02T15:04:05.000Z07:00")
}, parse: func(s *Sample, text string) (err error) {
	if s.Started, err = time.Parse(time.RFC3339, text); err != nil {
		return errors.New("not a time like 2006-01-02T15:04:05.000Z")
	}
	return nil
}}

var encryptedColumn = column{name: "encrypted", format: func(s *Sample) string {
	return cmp.Or(string(s.Encryption), "unknown")
}, parse: func(s *Sample, text string) error {
	switch Encryption(text) {
	case Encrypted, Unencrypted:
		s.Encryption = Encryption(text)
	case "unknown":
	default:
		return errors.New("none of yes, no and unknown")
	}
	return nil
}}
