package main

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flightbench/harness/internal/protocol"
)

// checkProperty is quick and repeatable unless -rapid.checks or -rapid.seed says otherwise.
func checkProperty(t *testing.T, checks int, property func(*rapid.T)) {
	for name, value := range map[string]int{"rapid.checks": checks, "rapid.seed": 1} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			must(t, setting.Value.Set(strconv.Itoa(value)))
			defer func() { must(t, setting.Value.Set(setting.DefValue)) }()
		}
	}
	rapid.Check(t, property)
}

type sqlType struct {
	name   string
	values *rapid.Generator[string]
}

func printed[T any](values *rapid.Generator[T]) *rapid.Generator[string] {
	return rapid.Map(values, func(value T) string { return fmt.Sprint(value) })
}

func orEdges(values *rapid.Generator[string], edges ...string) *rapid.Generator[string] {
	return rapid.OneOf(values, rapid.SampledFrom(edges))
}

func sqlTypes() []sqlType {
	const (
		day   = `(000[1-9]|[1-3][0-9]{3})-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])`
		clock = `([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?`
	)
	matching := rapid.StringMatching
	text := orEdges(matching(`[\x01-\x7fé€😀]{0,40}`), "", " ", "NULL", `\N`, "Time: 1.0 ms\n")
	timestamps := orEdges(matching(day+" "+clock+"( BC)?"), "infinity", "-infinity", "200000-01-01", "2000-01-01")
	floatEdges := []string{"NaN", "-NaN", "Infinity", "-Infinity", "-0", "1e23"}
	return []sqlType{
		{"boolean", printed(rapid.Bool())},
		{"smallint", printed(rapid.Int16())},
		{"integer", printed(rapid.Int32())},
		{"bigint", printed(rapid.Int64())},
		{"oid", printed(rapid.Uint32())},
		{"real", orEdges(printed(rapid.Float32Range(-math.MaxFloat32, math.MaxFloat32)), floatEdges...)},
		{"float8", orEdges(printed(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64)), floatEdges...)},
		{
			"numeric",
			orEdges(matching(`-?[0-9]{1,45}(\.[0-9]{1,20})?(e-?[0-9]{1,2})?`), "NaN", "Infinity", "-Infinity", "0.000"),
		},
		{"numeric(12,2)", matching(`-?[0-9]{1,10}\.[0-9]{0,2}`)},
		{"numeric(38,0)", matching(`-?[0-9]{1,38}`)},
		{"numeric(38,17)", matching(`-?[0-9]{1,21}\.[0-9]{0,17}`)},
		{"numeric(7,7)", matching(`-?0\.0{0,4}[0-9]{0,3}`)},
		{"numeric(50,3)", matching(`-?[0-9]{1,47}\.[0-9]{0,3}`)},
		{"text", text},
		{"varchar", text},
		{"char(45)", text},
		{"name", text},
		{"json", matching(`\[ ?"[a-zé]{0,9}", ?[1-9]\.0\]`)},
		{"jsonb", matching(`\{"[a-zé]{0,9}": ?[1-9]\.0\}`)},
		{"bytea", matching(`\\x([0-9a-f]{2}){0,90}`)},
		{"uuid", matching(`[0-9a-f]{32}`)},
		{"date", orEdges(matching(day+"( BC)?"), "infinity", "-infinity", "5874897-12-31", "4713-01-01 BC")},
		{"time", orEdges(matching(clock), "24:00")},
		{"timestamp", timestamps},
		{"timestamptz", timestamps},
	}
}

func literal(value string) string {
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}

func valuesQuery(rows [][]string) string {
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = "(" + strings.Join(row, ", ") + ")"
	}
	return "VALUES " + strings.Join(tuples, ",\n")
}

func TestClientsAgreeWithSQLOnAnyValues(t *testing.T) {
	types := sqlTypes()
	checkProperty(t, 15, func(t *rapid.T) {
		columns := rapid.Permutation(types).Draw(t, "columns")
		rows := make([][]string, 20)
		for i := range rows {
			for _, column := range columns {
				value := "NULL"
				if rapid.IntRange(0, 9).Draw(t, "null") != 5 {
					value = literal(column.values.Draw(t, column.name))
				}
				rows[i] = append(rows[i], value+"::"+column.name)
			}
		}
		prepared := prepare(t, postgres, usersQuery(valuesQuery(rows)))
		if len(prepared.Notes) > 0 {
			t.Fatalf("not every value is checked: %q", prepared.Notes)
		}
		checkClients(t, postgres, prepared, protocol.Adapter{})
	})
}

func TestChecksumChangesExactlyWhenTheRowsDo(t *testing.T) {
	// Few and similar values, so that swaps often change nothing or nearly nothing.
	value := rapid.SampledFrom([]string{"NULL::text", "''", "'a'", "'b'", "'ab'", "'0'"})
	checkProperty(t, 40, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(value, 3, 3), 2, 4).Draw(t, "rows")
		digestAndRows := func() (protocol.Digest, string) {
			sorted := slices.SortedFunc(slices.Values(rows), slices.Compare)
			return prepare(t, postgres, usersQuery(valuesQuery(rows))).Expected, valuesQuery(sorted)
		}
		digest, content := digestAndRows()
		cell := func() *string {
			return &rows[rapid.IntRange(0, len(rows)-1).Draw(t, "row")][rapid.IntRange(0, 2).Draw(t, "column")]
		}
		a, b := cell(), cell()
		*a, *b = *b, *a
		slices.Reverse(rows)
		if newDigest, newContent := digestAndRows(); (digest == newDigest) != (content == newContent) {
			t.Fatalf("%v for\n%s\nand %v for\n%s", digest, content, newDigest, newContent)
		}
	})
}
