//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
)

func TestLookupsInALoadTest(t *testing.T) {
	u := newUser(t)
	u.succeeds(flavoured("bench", "-workloads=lookup:1K", "-clients=flight,adbc,libpq", "-connections=3",
		"-network=lan", "-rounds=1", "-out=run")...)
	for _, sample := range u.finished("run").Samples {
		ordered := sample.P50Seconds > 0 && sample.P99Seconds >= sample.P95Seconds
		if sample.Connections != 3 || sample.QueriesPerSecond <= 0 || !ordered {
			t.Errorf("got %+v", sample)
		}
	}
	u.reportHas("run", "Load test: lookup 1K (lan)", "With 100 sets of parameters")
	must(os.Stat(u.path("run/load.svg")))
}

// The workload types has every checked type with awkward values, parameters, and a time zone of its own.
func TestRealDriversGetTheRightAnswers(t *testing.T) {
	u := newUser(t)
	u.succeeds(flavoured("bench", "-workloads=events:50K,insert-string:1K,"+testWorkload("types"),
		"-clients=flight-executor,adbc,psycopg,asyncpg,pgjdbc", "-tls=on", "-rounds=1", "-out=run")...)
	run := u.finished("run")
	if len(run.Samples) != 3*5+1 {
		t.Errorf("%d samples, and skipped: %+v", len(run.Samples), run.Skips())
	}
	wantScan := map[string]string{
		"adbc":            results.PageScan,
		"flight-executor": "executor: arrow_flight_sql.page_scan is off",
	}
	for _, sample := range run.Samples {
		isFlight := run.Plan.Client(sample.Client).Class == results.FlightClass
		if sample.Workload != "events" {
			continue
		}
		split := sample.GatewayCPUSeconds > 0 && sample.GatewayCPUSeconds < sample.ServerCPUSeconds
		if sample.Scan != wantScan[sample.Client] || isFlight != (sample.SharedMemory == "in use") || isFlight && !split {
			t.Errorf("got %+v", sample)
		}
	}
	if plan := run.Observed.Cases[0].Plan; plan != "Seq Scan on data" {
		t.Errorf("the plan is %q", plan)
	}
}

func TestTheExampleClientAndATwinThatLies(t *testing.T) {
	u := newUser(t)
	program := string(must(os.ReadFile(example("psycopg/client.py"))))
	if lines := strings.Count(program, "\n"); lines >= 60 {
		t.Errorf("the example has %d lines", lines)
	}
	lying := strings.Replace(program, "as_csv(rows)\n", "as_csv([(rows[0][0] + 1, *rows[0][1:]), *rows[1:]])\n", 1)
	u.write(map[string]string{
		"twin/Dockerfile": string(must(os.ReadFile(example("psycopg/Dockerfile")))),
		"twin/client.py":  lying,
	})
	u.fails("2 of 6 samples failed", flavoured("bench", "-workloads=wide:100,lookup:100",
		"-clients=flight,./twin,"+example("psycopg"), "-rounds=1", "-out=run")...)
	run := must(results.Open(u.path("run")))
	t.Cleanup(func() {
		for _, image := range run.Environment.Images {
			if image.For == "twin" {
				dockerCLI(t, "rmi", image.Name, strings.Replace(image.Name, ":run-", ":built-", 1))
			}
		}
	})
	for _, sample := range run.Samples {
		if lied := sample.Status == results.WrongAnswer; lied != (sample.Client == "twin") || sample.ClientPeakBytes <= 0 {
			t.Errorf("got %+v", sample)
		}
	}
	u.reportHas("run", "speed-up over own-psycopg")

	u.succeeds(flavoured("bench", "-workloads="+testWorkload("types"), "-clients="+example("psycopg"), "-rounds=1",
		"-out=types")...)
}
