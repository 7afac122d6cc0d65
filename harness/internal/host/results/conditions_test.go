package results

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// everyCondition has no field at its default.
var everyCondition = Conditions{
	Network: "5ms/500Mbit", TLS: true, Connections: 8, Rate: 100, SharedCPUs: true, Config: StockConfig, Cache: ColdCache,
}

func TestEachFieldOfConditionsHasItsEntryInTheTable(t *testing.T) {
	for field, value := range reflect.ValueOf(everyCondition).Fields() {
		if value.IsZero() {
			t.Errorf("give everyCondition a value for %s", field.Name)
		}
	}
	var parsed, copied Conditions
	for _, condition := range AllConditions() {
		if err := condition.Set(&parsed, condition.Value(everyCondition)); err != nil {
			t.Error(err)
		}
		condition.Copy(&copied, everyCondition)
	}
	if parsed != everyCondition || copied != everyCondition {
		t.Errorf("AllConditions lacks a field: it reads %+v, and copies %+v", parsed, copied)
	}
	stored := Sample{Conditions: everyCondition}
	var read Sample
	for _, column := range conditionColumns() {
		if err := column.parse(&read, column.format(&stored)); err != nil {
			t.Error(err)
		}
	}
	if read != stored {
		t.Errorf("samples.csv gives back %+v", read.Conditions)
	}
}

func TestKeysNeverChange(t *testing.T) {
	c := Conditions{Network: "5ms/500Mbit", TLS: true, Connections: 8, Rate: 100, SharedCPUs: true}
	if got := c.Key(); got != "/network=5ms%2F500Mbit/tls=on/connections=8/rate=100/pinning=shared" {
		t.Errorf("got %s", got)
	}
	if got := (Conditions{Config: StockConfig, Cache: ColdCache}).Key(); got != "/config=stock/cache=cold" {
		t.Errorf("got %s", got)
	}
	if got := (Conditions{}).Key(); got != "" {
		t.Errorf("the defaults have the key %s", got)
	}
}

func TestAStoredConditionIsChecked(t *testing.T) {
	if err := everyCondition.Check(); err != nil {
		t.Error(err)
	}
	for _, c := range []Conditions{{Network: "fast"}, {Connections: -1}, {Rate: HighestRate + 1}, {Config: "best"}} {
		if c.Check() == nil {
			t.Errorf("%+v was accepted", c)
		}
	}
}

func TestNetworksRankFromTheFastest(t *testing.T) {
	names := []string{UnixNetwork, "", "lan", "5ms/500Mbit", "wan"}
	var ranks []float64
	for _, name := range names {
		ranks = append(ranks, networkRank(name))
	}
	if !slices.IsSorted(ranks) || len(slices.Compact(ranks)) != len(names) {
		t.Errorf("%s have the ranks %v", strings.Join(names, ","), ranks)
	}
}

func TestALinkHasOneName(t *testing.T) {
	for text, want := range map[string]string{
		"LAN": "lan", "loopback": "", "5ms/500Mbit": "5ms/500Mbit",
		"0.005s / 0.5 Gbit/s": "5ms/500Mbit", "0.3ms/100kbps": "0.3ms/0.1Mbit",
	} {
		if got, err := parseNetwork(text); got != want || err != nil {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "5ms", "500Mbit", "5/500", "5ms/500MB", "2s/1Gbit", "1ms/1kbit"} {
		if got, err := parseNetwork(text); err == nil {
			t.Errorf("%s: got %q", text, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		whole, tenths := rapid.IntRange(0, 999).Draw(t, "ms"), rapid.IntRange(1, 9).Draw(t, "tenths")
		text := fmt.Sprintf("%d.%dms/%dMbit", whole, tenths, rapid.IntRange(1, 100000).Draw(t, "rate"))
		if name, err := parseNetwork(text); name != text || err != nil {
			t.Fatalf("%s became %q, %v", text, name, err)
		}
	})
}
