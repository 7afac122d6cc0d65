//go:build e2e

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/local"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// everyClient has the clients that need neither an image of their own nor a special condition.
var everyClient = []string{
	"flight", "flight-executor", "libpq", "psql", "pgx", "copy", "copy-parallel", "floor", "wire",
}

// gatewayModule is a Go module that the gateway links and the clients do not.
const gatewayModule = "github.com/KimMachineGun/automemlimit"

func TestSmokeEveryClientAndTheRecord(t *testing.T) {
	u := newUser(t)
	output := u.succeeds(flavoured("bench", "-workloads=integer:100K,insert-string:10", "-rounds=1", "-out=run",
		"-clients="+strings.Join(everyClient, ","), "-servermemory=1G", "-clientmemory=512M")...)
	run := u.finished("run")
	assert.ElementsMatch(t, everyClient, clientsOf(run))
	assert.Contains(t, output, "flight-executor")
	for _, s := range run.Samples {
		if s.ServerCPUSeconds <= 0 || s.ServerPeakBytes <= 0 || s.ClientPeakBytes <= 0 || s.WallSeconds <= 0 {
			t.Errorf("a reading is missing: %+v", s)
		}
	}
	env := run.Environment
	assert.Equal(t, run.Plan.ServerResources, env.ServerResources)
	assert.Equal(t, run.Plan.ClientResources, env.ClientResources)
	assert.EqualValues(t, 1<<30, env.ServerResources.MemoryBytes)
	assert.Equal(t, results.BuiltinAdapter, env.Adapter.Name)
	assert.Equal(t, build.Version, env.Adapter.Version)
	assert.NotEmpty(t, env.Machine.Kernel)
	assert.NotEmpty(t, env.Images[0].Packages)
	assert.NotEmpty(t, env.Postgres.Settings)
	assert.Subset(t, moduleNames(run), []string{gatewayModule, "github.com/jackc/pgx/v5"})
	assert.NotContains(t, u.read("run/run.json"), `"`+must(os.Hostname())+`"`)
	assert.NotContains(t, u.read("run/run.json"), u.dir)

	u.fails("never overwrites", tiny()...)
	check(t, os.Remove(u.path("run/README.md")))
	u.env = []string{"DOCKER_HOST=unix://" + u.path("none")}
	u.succeeds("report", "run")
	assert.FileExists(t, u.path("run/README.md"))
}

func TestSmokeReproduceThePublishedTable(t *testing.T) {
	run, output := newUser(t).reproduces("run", flavoured("-sizes=100K")...)
	assert.Equal(t, []string{"flight", "libpq", "psql"}, clientsOf(run))
	assert.Contains(t, strings.Join(strings.Fields(output), " "), "instead of Apache's")
}

// hostPostgres returns the PostgreSQL that the local runtime would use.
func hostPostgres(t *testing.T) local.Postgres {
	host, err := local.New(t.Context(), 0, protocol.Server{}, io.Discard)
	need(t, "PostgreSQL and a C compiler on a Linux host", err == nil)
	return host.Postgres
}

func TestSmokeFallsBackToTheLocalRuntime(t *testing.T) {
	hostPostgres(t)
	scratch := must(os.MkdirTemp("", "with space, comma"))
	defer os.RemoveAll(scratch)
	check(t, os.Chmod(scratch, 0o755))
	newUser(t, "DOCKER_HOST=unix://"+filepath.Join(scratch, "none")).fails("correct DOCKER_HOST", tiny()...)

	u := withoutEngine(t, "TMPDIR="+scratch, "PGOPTIONS=-c nonsense=1")
	output := u.succeeds("bench", "-sizes=1K", "-rounds=1", "-out=run", "-clients="+strings.Join(everyClient, ","))
	run := u.finished("run")
	assert.Contains(t, output, "without Docker")
	assert.Equal(t, results.RuntimeLocal, run.Plan.Runtime)
	assert.ElementsMatch(t, everyClient, clientsOf(run))
	assert.Equal(t, run.Plan.ServerResources.CPUs, run.Environment.ServerResources.CPUs)
	assert.NotEmpty(t, run.Environment.NotIsolated)
	assert.Contains(t, moduleNames(run), gatewayModule)
	assert.Empty(t, must(os.ReadDir(scratch)))
}

func TestSmokeInstall(t *testing.T) {
	pg, u := hostPostgres(t), newUser(t)
	for range 2 { // The second installation replaces the first.
		u.succeeds("install", "-pgconfig="+pg.PGConfig, "-destdir=staged")
	}
	var names []string
	for _, entry := range must(os.ReadDir(u.path("staged" + pg.Lib))) {
		names = append(names, entry.Name())
		assert.EqualValues(t, 0o755, must(entry.Info()).Mode().Perm())
	}
	require.Equal(t, []string{"arrow_flight_sql.so", build.Gateway.Name}, names)
	for _, file := range []string{"arrow_flight_sql.control", "arrow_flight_sql--1.0.sql"} {
		assert.FileExists(t, u.path("staged"+pg.Share+"/extension/"+file))
	}
}

func TestSmokeDoctor(t *testing.T) {
	assert.Contains(t, newUser(t).succeeds("doctor"), "Docker "+engine.Info.Version)
	u := newUser(t, "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none"), "PATH="+t.TempDir())
	u.fails("start Docker", "doctor")
}
