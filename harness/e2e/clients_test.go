//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightbench/harness/internal/host/results"
)

func TestLookupsUnderLoad(t *testing.T) {
	u := newUser(t)
	u.succeeds(flavoured("bench", "-workloads=lookup:1K", "-clients=flight,libpq", "-connections=3", "-network=lan", "-rounds=1", "-out=run")...)
	for _, sample := range u.finished("run").Samples {
		if sample.Connections != 3 || sample.QueriesPerSecond <= 0 || sample.P50Seconds <= 0 || sample.P99Seconds < sample.P95Seconds {
			t.Errorf("got %+v", sample)
		}
	}
	u.reportHas("run", "Under load: lookup 1K (lan)", "With 100 sets of parameters")
	must(os.Stat(filepath.Join(u.dir, "run/load.svg")))
}

func TestTheExampleClientAndATwinThatLies(t *testing.T) {
	u := newUser(t)
	program := string(must(os.ReadFile(example("psycopg/client.py"))))
	if lines := strings.Count(program, "\n"); lines >= 60 {
		t.Errorf("the example has %d lines", lines)
	}
	u.write(map[string]string{
		"twin/Dockerfile": string(must(os.ReadFile(example("psycopg/Dockerfile")))),
		"twin/client.py":  strings.Replace(program, "as_csv(rows)\n", "as_csv([(rows[0][0] + 1, *rows[0][1:]), *rows[1:]])\n", 1),
	})
	u.fails("2 of 6 samples failed", flavoured("bench", "-workloads=wide:100,lookup:100", "-clients=flight,./twin,"+example("psycopg"), "-rounds=1", "-out=run")...)
	run := must(results.Open(filepath.Join(u.dir, "run")))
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
	u.reportHas("run", "psycopg (fastest ordinary)")
}
