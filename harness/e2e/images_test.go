//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

// startServer runs a server image as `docker run` would, until the test ends.
func startServer(t *testing.T, image docker.Image, network docker.Network, env []string, args ...string) *docker.Container {
	t.Helper()
	server := must(engine.Create(t.Context(), docker.Spec{Image: image.ID, Role: "test", Network: network, Env: env, Args: args}))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(server.Log(context.Background(), 40))
		}
		check(t, server.Remove())
	})
	check(t, server.Start(t.Context()))
	eventually(t, "a server on TCP", func() bool {
		_, after, _ := strings.Cut(server.Log(t.Context(), 200), "listening on IPv4")
		return strings.Contains(after, "ready to accept connections")
	})
	return server
}

func TestTheServerImageFollowsTheOfficialConventions(t *testing.T) {
	image := must(derive(t, "FROM "+must(builder.Server(t.Context())).ID+"\nCOPY init /docker-entrypoint-initdb.d",
		build.File{Name: "init/1.sql", Content: []byte("CREATE TABLE seen AS SELECT 'sql' AS x")},
		build.File{Name: "init/2.sh", Content: []byte(`psql -U "$POSTGRES_USER" -d "$POSTGRES_DB" -c "INSERT INTO seen VALUES ('sh')"`)}))
	const password, database = `it's "$odd"`, `my "db"`
	server := startServer(t, image, "", []string{"POSTGRES_USER=me", "POSTGRES_PASSWORD=" + password, "POSTGRES_DB=" + database, "PGDATA=/var/lib/postgresql/data/sub"},
		"postgres", "-c", "work_mem=7MB")
	psql := func(password string) (string, error) {
		output, err := exec.Command("docker", "exec", "--env=PGPASSWORD="+password, server.ID, "psql", "-h", "127.0.0.1", "-U", "me", "-d", database, "-Atc",
			"SELECT string_agg(x, ' '), current_setting('work_mem'), current_setting('arrow_flight_sql.uri') FROM seen").CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
	if got, err := psql(password); got != "sql sh|7MB|grpc://0.0.0.0:15432" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, _ := psql("wrong"); !strings.Contains(got, "password authentication failed") {
		t.Errorf("loopback let a wrong password in: %s", got)
	}
	if got := dockerCLI(t, "exec", "--user=root", server.ID, "sh", "-c", "stat -c %U /proc/1; command -v cc gcc clang; ls /etc/ssl/private"); got != "postgres" {
		t.Errorf("want the user postgres, no compiler and no key; got %q", got)
	}
	if _, err := engine.Output(t.Context(), docker.Spec{Image: image.ID, Role: "test"}); err == nil || !strings.Contains(err.Error(), "POSTGRES_PASSWORD") {
		t.Errorf("without a password: %v", err)
	}
}

func TestBuildsFollowTheirInputs(t *testing.T) {
	original := must(builder.Server(t.Context()))
	var log strings.Builder
	edited := *builder
	edited.Log = &log
	if again := must(edited.Server(t.Context())); again.ID != original.ID || log.Len() > 0 {
		t.Errorf("an unchanged image was built again: %s", &log)
	}

	edited.Tree.Dir = t.TempDir()
	for _, dir := range []string{"adapter", "images"} {
		check(t, build.Write(edited.Tree.Dir, build.Under(dir, must(builder.Tree.Files(dir)))))
	}
	check(t, build.Write(edited.Tree.Dir, []build.File{
		{Name: "go.mod", Content: must(os.ReadFile(builder.Tree.Dir + "/go.mod"))},
		{Name: "go.sum", Content: must(os.ReadFile(builder.Tree.Dir + "/go.sum"))},
		{Name: build.ModuleDir + "/compat.h", Content: []byte("#error a changed source\n")},
	}))
	if _, err := edited.Server(t.Context()); err == nil || !strings.Contains(err.Error(), "#error a changed source") {
		t.Errorf("want the failing step's output, got %v", err)
	}
}

func TestCleanWouldSpareAUsersImagesAndContainers(t *testing.T) {
	ours := must(builder.Server(t.Context()))
	// A user's image inherits our labels, and this one has no name to tell it by.
	container := dockerCLI(t, "create", "--pull=never", ours.ID)
	defer dockerCLI(t, "rm", "--volumes", container)
	theirs := dockerCLI(t, "commit", container)
	defer dockerCLI(t, "rmi", theirs)

	if names := must(engine.LabelledImages(t.Context(), build.Repositories())); !slices.Contains(names, ours.Name) || slices.Contains(names, theirs) {
		t.Errorf("would remove %v", names)
	}
	if slices.ContainsFunc(must(engine.LabelledContainers(t.Context())), func(c *docker.Container) bool { return c.ID == container }) {
		t.Error("would remove the user's container")
	}
}

// registry serves one empty image as base:latest, on loopback.
func registry(t *testing.T) (host string) {
	digest := func(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
	archive := must(build.Tar([]build.File{{Name: "marker"}}))
	var layer bytes.Buffer
	compressor := gzip.NewWriter(&layer)
	must(compressor.Write(archive))
	check(t, compressor.Close())
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{"Env":["FROM=registry"]},"rootfs":{"type":"layers","diff_ids":[%q]}}`, engine.Info.Architecture, digest(archive))
	const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.docker.container.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"application/vnd.docker.image.rootfs.diff.tar.gzip","size":%d,"digest":%q}]}`,
		manifestType, len(config), digest(config), layer.Len(), digest(layer.Bytes()))
	contents := map[string][]byte{"v2": []byte("{}"), "latest": manifest, digest(manifest): manifest, digest(config): config, digest(layer.Bytes()): layer.Bytes()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := contents[path.Base(r.URL.Path)]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		w.Header().Set("Docker-Content-Digest", digest(content))
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestAMissingImageIsPulled(t *testing.T) {
	name := registry(t) + "/base"
	image := must(build.FetchImage(t.Context(), engine, name+":latest", io.Discard))
	defer dockerCLI(t, "rmi", image.Name)
	if image.Getenv("FROM") != "registry" {
		t.Errorf("got %+v", image)
	}
	newUser(t).fails("the engine has no image", "build", "-base="+name+":missing")
}
