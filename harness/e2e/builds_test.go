//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

// inImage returns what a shell script prints in an image.
func inImage(t *testing.T, image docker.Image, script string) string {
	spec := docker.Spec{Image: image.ID, Role: "test", Entrypoint: []string{"sh", "-ec", script}}
	return strings.TrimSpace(string(must(engine.Output(t.Context(), spec))))
}

func TestBuildsFollowTheirInputs(t *testing.T) {
	original := must(builder.Server(t.Context()))
	var log strings.Builder
	edited := *builder
	edited.Log = &log
	assert.Equal(t, original.ID, must(edited.Server(t.Context())).ID)
	assert.Empty(t, log.String(), "an unchanged image was built again")

	edited.Tree.Dir = t.TempDir()
	for _, dir := range []string{"adapter", "images"} {
		check(t, build.Write(edited.Tree.Dir, build.Under(dir, must(builder.Tree.Files(dir)))))
	}
	check(t, build.Write(edited.Tree.Dir, []build.File{
		{Name: "go.mod", Content: must(os.ReadFile(builder.Tree.Dir + "/go.mod"))},
		{Name: "go.sum", Content: must(os.ReadFile(builder.Tree.Dir + "/go.sum"))},
		textFile(build.ModuleDir+"/Makefile", "$(error a changed source)\n"),
	}))
	_, err := edited.Server(t.Context())
	require.ErrorContains(t, err, "a changed source")
}

// Debian 12's apt offers two versions of PostgreSQL: that of its last point release, and a security update.
func TestARecordedVersionOfPostgreSQL(t *testing.T) {
	builtWith := func(version string) docker.Image {
		recorded := *builder
		recorded.Flavour = build.Flavour{Postgres: 15, PackageVersion: version}
		return must(recorded.Packages(t.Context()))
	}
	current := builtWith("")
	listing := must(derive(t, "FROM "+current.ID+"\nRUN apt-get update && apt-cache madison postgresql-15 >/list"))
	oldest := inImage(t, listing, `grep Packages /list | tail -1 | cut -d'|' -f2`)
	const versions = `dpkg-query --show --showformat='${Version} ' postgresql-15 libpq5
		dpkg-deb --field /usr/src/headers/postgresql-server-dev-*.deb Version`
	need(t, "two versions of PostgreSQL 15 in apt", !strings.Contains(inImage(t, current, versions), oldest))

	assert.Equal(t, []string{oldest, oldest, oldest}, strings.Fields(inImage(t, builtWith(oldest), versions)))
	assert.Equal(t, current.ID, builtWith("15.0-0gone").ID)
	assert.Equal(t, current.ID, must(engine.Image(t.Context(), current.Name)).ID, "the current image lost its name")
}

func TestProxiesReachABuildAndNotItsImage(t *testing.T) {
	const secret = "s3cret"
	u := newUser(t, "DOCKER_HOST=unix://"+engineSocket(t), "DOCKER_CONFIG=.")
	u.write(map[string]string{
		"config.json": `{"proxies": {"default": {"httpProxy": "http://me:` + secret + `@127.0.0.1:9"}}}`,
	})
	// On this base, the build's first use of apt shows the proxy and PostgreSQL's version, and stops the build.
	apt := build.File{Name: "apt-get", Executable: true, Content: []byte(`#!/bin/sh
		echo "version $PG_MAJOR through ${http_proxy##*@}."; exit 1`)}
	packages := must(builder.Packages(t.Context()))
	base := must(derive(t, "FROM "+packages.ID+"\nENV PG_MAJOR=9\nCOPY apt-get /usr/local/bin/", apt))
	// The base's own PG_MAJOR must not win over the flag.
	u.fails("version 16 through 127.0.0.1:9.", "build", "-postgres=16", "-base="+base.Name)

	// The steps before that one succeeded with the proxy set.
	var layers int
	dangling := dockerCLI(t, "images", "--quiet", "--filter=dangling=true", "--filter=since="+base.ID)
	for id := range strings.FieldsSeq(dangling) {
		if strings.Contains(dockerCLI(t, "history", "--no-trunc", "--quiet", id), base.ID) {
			layers++
			assert.NotContains(t, dockerCLI(t, "inspect", id)+dockerCLI(t, "history", "--no-trunc", id), secret)
			check(t, engine.RemoveImage(context.Background(), id))
		}
	}
	assert.Positive(t, layers)
}

func TestAnImageOfAnotherArchitectureIsRefused(t *testing.T) {
	const name = "flightbench-test/foreign"
	load := exec.Command("docker", "load")
	load.Stdin = bytes.NewReader(must(build.Tar([]build.File{
		textFile("config.json", `{"architecture": "riscv64", "os": "linux", "rootfs": {"type": "layers", "diff_ids": []}}`),
		textFile("manifest.json", `[{"Config": "config.json", "RepoTags": ["`+name+`:latest"], "Layers": []}]`),
	})))
	check(t, build.Run(load))
	defer dockerCLI(t, "rmi", name)
	newUser(t).fails("is for riscv64", flavoured(tiny("-image="+name)...)...)
	newUser(t).fails("is for riscv64", "build", "-base="+name)
}

func TestAMissingImageIsPulled(t *testing.T) {
	name := registry(t) + "/base"
	image := must(build.FetchImage(t.Context(), engine, name+":latest", io.Discard))
	defer dockerCLI(t, "rmi", image.Name)
	assert.Equal(t, "registry", image.Getenv("FROM"))
	newUser(t).fails("the engine has no image", "build", "-base="+name+":missing")
}
