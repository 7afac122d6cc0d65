//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
)

func TestAStockServerAColdCacheAndProfiles(t *testing.T) {
	inBothRuntimes(t, func(t *testing.T, args ...string) {
		u := newUser(t)
		u.write(map[string]string{
			"plan.toml": "[[parts]]\nworkloads = './marks'\nconfig = ['tuned', 'stock']\nclients = 'pgx'\n" +
				"[[parts]]\nworkloads = 'integer:100K'\ncache = 'cold'\nclients = ['flight', 'pgx']\n",
			// Only VACUUM marks pages as visible to all, so the query has a row only on a tuned server.
			"marks/prepare.sql": "CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 1000) AS n;",
			"marks/query.sql":   "SELECT 1 FROM pg_class WHERE relname = 't' AND relallvisible > 0",
		})
		output := u.succeeds(append([]string{"bench", "-plan=plan.toml", "-rounds=1", "-profile", "-out=run"}, args...)...)
		run := u.finished("run")

		tuned, stock := run.Observed.Cases[0], run.Observed.Cases[1]
		assert.Equal(t, []int64{1, 0}, []int64{tuned.Result.Rows, stock.Result.Rows})
		for _, setting := range []results.Setting{{Name: "jit", Value: "off"}, {Name: "autovacuum", Value: "off"}} {
			assert.Contains(t, tuned.Settings, setting)
			assert.NotContains(t, stock.Settings, setting)
		}

		const tableBytes = 100_000 * 32 // A row of one integer takes a little more.
		var cold int
		for _, sample := range run.Samples {
			if sample.Cache == results.ColdCache {
				cold++
				assert.Greater(t, sample.ServerReadBytes, int64(tableBytes), sample.Client)
			}
		}
		assert.Equal(t, 2, cold)
		u.reportHas("run", "stock server", "cold cache")

		const profiles = "run/profiles/integer-100K_cache_cold-"
		for _, name := range []string{"flight.client.pprof", "flight.gateway.pprof", "pgx.client.pprof"} {
			check(t, build.Run(exec.Command("go", "tool", "pprof", "-top", u.path(profiles+name))))
		}
		if _, err := os.Stat(u.path(profiles + "pgx.backend.perf")); err != nil {
			assert.Contains(t, output, "There is no backend.perf")
		}
	})
}

func TestAgainstARevision(t *testing.T) {
	// The clone's only commit has this checkout's adapter under another version.
	u := newUser(t)
	check(t, os.CopyFS(u.path("adapter"), os.DirFS(filepath.Join(checkout, "adapter"))))
	u.write(map[string]string{
		"go.mod": string(must(os.ReadFile(filepath.Join(checkout, "go.mod")))),
		"go.sum": string(must(os.ReadFile(filepath.Join(checkout, "go.sum")))),
	})
	for _, file := range []string{"adapter/module/arrow_flight_sql.h", "adapter/internal/config/config.go"} {
		u.write(map[string]string{file: strings.Replace(u.read(file), `"`+build.Version+`"`, `"0.0.1"`, 1)})
	}
	git := func(args ...string) string {
		options := []string{"-C", u.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}
		return must(build.Output(exec.Command("git", slices.Concat(options, args)...)))
	}
	git("init")
	git("add", ".")
	git("commit", "--no-gpg-sign", "--message=before")

	inBothRuntimes(t, func(t *testing.T, args ...string) {
		dir := fmt.Sprint("run-", filepath.Base(t.Name()))
		u := &user{t: t, command: u.command, dir: u.dir}
		flags := []string{"bench", "-sizes=1K", "-rounds=1", "-clients=flight", "-against=HEAD", "-out=" + dir}
		u.succeeds(append(flags, args...)...)
		run := u.finished(dir)
		if run.Plan.Runtime == results.RuntimeDocker {
			check(t, engine.RemoveImage(t.Context(), run.Environment.Images[0].Name))
		}
		require.Len(t, run.Observed.Servers, 2)
		assert.Equal(t, git("rev-parse", "HEAD"), run.Plan.Servers[0].Commit)
		before, after := run.Observed.Servers[0].Adapter, run.Observed.Servers[1].Adapter
		assert.Equal(t, []string{"0.0.1", build.Version}, []string{before.Version, after.Version})
		assert.NotEqual(t, before.Source, after.Source)
	})
}
