//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

// TestShipping installs the committed sources in each way, and runs the result with their checkout gone.
func TestShipping(t *testing.T) {
	top := must(filepath.Abs(checkout))
	commit, err := build.Output(exec.Command("git", "-C", top, "rev-parse", "HEAD"))
	need(t, "a git checkout", err == nil)
	clone, installed, dist := filepath.Join(t.TempDir(), "clone"), t.TempDir(), t.TempDir()
	check(t, build.Run(exec.Command("git", "clone", "--quiet", "--depth=1", "file://"+top, clone)))
	developer := &user{t, "go", clone, []string{"GOBIN=" + installed}}
	developer.succeeds("install", "-trimpath", "-buildvcs=true", "./cmd/flightbench")
	developer.command = filepath.Join(installed, "flightbench")
	developer.succeeds(flavoured("dist", "-platforms="+runtime.GOOS+"/"+runtime.GOARCH, "-out="+dist)...)
	check(t, os.RemoveAll(clone))

	goCache := must(build.Output(exec.Command("go", "env", "GOCACHE")))
	measure := func(u *user, path string, flags ...string) {
		u.command, u.env = path, append(u.env, "XDG_CACHE_HOME="+u.t.TempDir(), "GOCACHE="+goCache)
		assert.Equal(u.t, fmt.Sprintln("flightbench", build.Version, commit), u.succeeds("--version"))
		u.succeeds(flavoured(tiny(flags...)...)...)
		run := u.finished("run")
		assert.Equal(u.t, []string{"flight", "libpq"}, clientsOf(run))
		assert.Equal(u.t, commit, run.Environment.Build.Commit)
		assert.False(u.t, run.Environment.Build.Dirty)
	}
	t.Run("the archive needs no Go", func(t *testing.T) {
		name := fmt.Sprintf("flightbench-%s-%s-%s", build.Version, runtime.GOOS, runtime.GOARCH)
		check(t, build.Run(exec.Command("tar", "-xzf", filepath.Join(dist, name+".tar.gz"), "-C", dist)))
		assert.FileExists(t, filepath.Join(dist, name, "CHANGELOG.md"))
		measure(newUser(t, "PATH="+t.TempDir()), filepath.Join(dist, name, "flightbench"))
	})
	t.Run("the installed command measures the Debian package", func(t *testing.T) {
		deb := must(os.ReadFile(must(filepath.Glob(filepath.Join(dist, "*.deb")))[0]))
		server := startOnLoopback(t, installPackage(t, deb))
		measure(newUser(t, "PGPASSWORD=secret"), developer.command, server.flags()...)
	})
}

const packagedServer = `FROM %s
COPY adapter.deb /
RUN dpkg --install /adapter.deb
USER postgres
RUN cd /tmp && echo secret > password && initdb -D data --no-sync --auth=scram-sha-256 --pwfile=password && \
    echo "shared_preload_libraries = 'arrow_flight_sql'" >> data/postgresql.conf
ENTRYPOINT ["postgres", "-D", "/tmp/data"]`

// installPackage returns Debian's PostgreSQL with the adapter's package, which must refuse any older server.
func installPackage(t *testing.T, deb []byte) docker.Image {
	dockerfile := fmt.Sprintf(packagedServer, must(builder.Packages(t.Context())).ID)
	image := must(derive(t, dockerfile, build.File{Name: "adapter.deb", Content: deb}))
	version := inImage(t, image, "postgres --version | cut -d' ' -f3")
	assert.Contains(t, inImage(t, image, "dpkg-deb --field /adapter.deb Depends"),
		fmt.Sprintf("postgresql-%d (>= %s)", builder.Flavour.Postgres, version))
	inImage(t, image, `test -f "$(pg_config --sharedir)/extension/arrow_flight_sql.control"
		cd /usr/share/doc/postgresql-*-flightbench-adapter; test -s copyright; test -s deploy.md`)
	return image
}
