//go:build e2e

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

func TestTheServerImageFollowsTheOfficialConventions(t *testing.T) {
	image := must(derive(t, "FROM "+must(builder.Server(t.Context())).ID+"\nCOPY init /docker-entrypoint-initdb.d",
		textFile("init/1.sql", "CREATE TABLE seen AS SELECT 'sql' AS x"),
		textFile("init/2.sh", `psql -U "$POSTGRES_USER" -d "$POSTGRES_DB" -c "INSERT INTO seen VALUES ('sh')"`)))
	const password, database = `it's "$odd"`, `my "db"`
	server := startServer(t, image, "", []string{
		"POSTGRES_USER=me", "POSTGRES_PASSWORD=" + password, "POSTGRES_DB=" + database,
		"PGDATA=/var/lib/postgresql/data/sub",
	}, "postgres", "-c", "work_mem=7MB")
	psql := func(password string) string {
		const query = "SELECT string_agg(x, ' '), current_setting('work_mem'), current_setting('arrow_flight_sql.uri') " +
			"FROM seen"
		output, _ := exec.Command("docker", "exec", "--env=PGPASSWORD="+password, server.ID,
			"psql", "-h", "127.0.0.1", "-U", "me", "-d", database, "-Atc", query).CombinedOutput()
		return strings.TrimSpace(string(output))
	}
	assert.Equal(t, "sql sh|7MB|grpc://0.0.0.0:15432", psql(password))
	assert.Contains(t, psql("wrong"), "password authentication failed")

	const inspect = "stat -c %U /proc/1; command -v cc gcc clang; ls /etc/ssl/private"
	assert.Equal(t, "postgres", dockerCLI(t, "exec", "--user=root", server.ID, "sh", "-c", inspect),
		"want the user postgres, no compiler and no key")
	_, err := engine.Output(t.Context(), docker.Spec{Image: image.ID, Role: "test"})
	assert.ErrorContains(t, err, "POSTGRES_PASSWORD")
}

func TestCleanWouldSpareAUsersImagesAndContainers(t *testing.T) {
	ours := must(builder.Server(t.Context()))
	// A user's image inherits our labels, and this image has no name to tell it by.
	container := dockerCLI(t, "create", "--pull=never", ours.ID)
	defer dockerCLI(t, "rm", "--volumes", container)
	theirs := dockerCLI(t, "commit", container)
	defer dockerCLI(t, "rmi", theirs)

	names := must(engine.LabelledImages(t.Context(), build.Repositories()))
	assert.Contains(t, names, ours.Name)
	assert.NotContains(t, names, theirs)
	for _, found := range must(engine.LabelledContainers(t.Context())) {
		assert.NotEqual(t, container, found.ID)
	}
}
