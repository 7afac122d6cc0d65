//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/results"
)

func TestTheExamplePlans(t *testing.T) {
	for plan, want := range map[string][]string{
		"page-scan.toml": {"arrow_flight_sql.page_scan | the default on page-scan; off on no-page-scan"},
		"versions.toml":  {"work_mem | 64MB |", "PostgreSQL of pg17 | 17.", "PostgreSQL of pg15 | 15."},
	} {
		t.Run(plan, func(t *testing.T) {
			u, flag := newUser(t), "-plan="+example("plans/"+plan)
			assert.Contains(t, u.succeeds("bench", flag, "-dryrun"), "2 servers")
			assert.Empty(t, must(os.ReadDir(u.dir)), "a dry run must leave nothing")
			u.succeeds("bench", flag, "-workloads=integer:1K", "-clients=flight", "-rounds=1", "-out=run")
			u.finished("run")
			u.reportHas("run", append(want, "The server ")...)
			var summary struct {
				ServerRatios []struct{ Median float64 } `json:"server_ratios"`
			}
			check(t, json.Unmarshal([]byte(u.read("run/summary.json")), &summary))
			require.NotEmpty(t, summary.ServerRatios)
			assert.Positive(t, summary.ServerRatios[0].Median)
		})
	}
}

func inBothRuntimes(t *testing.T, test func(t *testing.T, args ...string)) {
	t.Run("docker", func(t *testing.T) { test(t, flavoured("-runtime=docker")...) })
	t.Run("local", func(t *testing.T) {
		hostPostgres(t)
		test(t, "-runtime=local")
	})
}

func TestTheRecordSaysWhatHappened(t *testing.T) {
	inBothRuntimes(t, func(t *testing.T, args ...string) {
		u := newUser(t)
		u.write(map[string]string{
			"shop/orders.csv": "id,note\n1,\"a, b\"\n2,\n3,c\n",
			"shop/prepare.sql": "CREATE TABLE orders (id int, note text);\n\\copy orders FROM 'orders.csv' CSV HEADER\n" +
				`ALTER DATABASE :"DBNAME" SET max_parallel_workers_per_gather = 4;`,
			"shop/queries/all.sql":  "SELECT *, 1 / (current_setting('work_mem') = '7MB')::int FROM orders",
			"shop/queries/none.sql": "SELECT * FROM orders WHERE id < 0",
			"evens/query.sql":       "SELECT n FROM generate_series(1, :rows) n WHERE n % 2 = 0",
		})
		u.succeeds(append(tiny("-workloads=./shop,./evens", "-clients=flight", "-set=work_mem=7MB"), args...)...)
		u.reportHas("run", "shop/all", "3 rows", "500 rows", "generate_series(1, :rows)", "work_mem | 7MB |",
			"max_parallel_workers_per_gather | 4 in shop/all, shop/none; 0 in evens 1K")
		check(t, os.RemoveAll(u.path("shop")))
		again, _ := u.reproduces("again", append(args, "-from=run")...)
		for _, run := range []results.Run{u.finished("run"), again} {
			var sizes []string
			for _, sample := range run.Samples {
				sizes = append(sizes, fmt.Sprint(sample.Case(), ": ", sample.ResultRows))
			}
			assert.ElementsMatch(t, []string{"shop/all: 3", "shop/none: 0", "evens 1K: 500"}, sizes)
		}
	})
}

const conditionsPlan = `
sizes = "1K"
rounds = 1

[[parts]]
clients = ["flight", "libpq", "pgx"]
network = "20ms/50Mbit"
tls = "on"

[[parts]]
clients = ["libpq", "pgx"]
network = "unix"
`

func TestNetworksAndTLS(t *testing.T) {
	inBothRuntimes(t, func(t *testing.T, args ...string) {
		u := newUser(t)
		u.write(map[string]string{"plan.toml": conditionsPlan})
		u.succeeds(append([]string{"bench", "-plan=plan.toml", "-out=run"}, args...)...)
		run, encrypted := u.finished("run"), 0
		for _, sample := range run.Samples {
			if !sample.TLS {
				continue
			}
			encrypted++
			assert.Equal(t, results.Encrypted, sample.Encryption)
			assert.Greater(t, sample.Seconds, 0.019, "a query takes at least a round trip")
			assert.GreaterOrEqual(t, sample.WireBytes, 2*sample.ResultBytes)
		}
		assert.Equal(t, 3, encrypted)
		assert.Len(t, run.Samples, 5)
		link := run.Observed.Cases[0].Link.Measured
		assert.Greater(t, link.RoundTripSeconds, 0.019)
		assert.Positive(t, link.BitsPerSecond)
	})
}
