//go:build e2e

package e2e

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// forgetBundled removes the names that a run's images have in a bundle.
func forgetBundled(t *testing.T, run results.Run) {
	names := dockerCLI(t, "images", "--format={{.Repository}}:{{.Tag}}", "flightbench/bundle")
	for name := range strings.FieldsSeq(names) {
		for _, image := range run.Environment.Images {
			if strings.HasSuffix(name, image.ID[7:19]) {
				dockerCLI(t, "rmi", name)
			}
		}
	}
}

func TestBundles(t *testing.T) {
	sender := newUser(t)
	sender.write(map[string]string{
		"mine/query.sql":   "TABLE t;\r\n",
		"mine/prepare.sql": "CREATE TABLE t (n int);\n\\copy t FROM n.csv",
		"mine/n.csv":       "1\n2\n",
	})
	sender.succeeds(flavoured(tiny("-workloads=./mine")...)...)
	sent := sender.finished("run")
	bundle := strings.TrimSpace(sender.succeeds("bundle", "run"))
	sender.fails("exists already", "bundle", "run")
	forgetBundled(t, sent)
	t.Cleanup(func() { forgetBundled(t, sent) })

	t.Run("needs no Go", func(t *testing.T) {
		got, _ := newUser(t, "PATH="+t.TempDir()).reproduces("run", "-from="+bundle)
		assert.Equal(t, sent.Environment.Images[0].ID, got.Environment.Images[0].ID)
		assert.Equal(t, sent.Plan.Seeds, got.Plan.Seeds)
		assert.Equal(t, "mine", got.Plan.Cases[0].Workload)
		assert.EqualValues(t, 2, got.Samples[0].ResultRows)
		assert.Equal(t, sent.Environment.Adapter, got.Environment.Adapter)
		assert.NotEmpty(t, got.Environment.Adapter.Source)
	})
	t.Run("of release 1.0.0", func(t *testing.T) {
		u, old := newUser(t), asFormat1(t, bundle, sent)
		assert.Contains(t, u.succeeds("report", old), "libpq")
		u.succeeds("compare", old, old)
		got, output := u.reproduces("run", "-from="+old, "-sizes=1")
		assert.Contains(t, output, "protocol 1")
		assert.Equal(t, []string{"flight", "libpq", "wire"}, clientsOf(got))
		assert.Equal(t, protocol.Version, got.Environment.Protocol)
		assert.Contains(t, got.Environment.Images[0].Name, "flightbench/bundle:")
		assert.Contains(t, got.Environment.Images[1].Name, "flightbench/client:")
	})
	t.Run("its scripts do not run on the host unasked", func(t *testing.T) {
		withoutEngine(t).fails("add -runtime=local if you trust them", "reproduce", "-from="+sender.path("run"))
	})
	check(t, os.Truncate(bundle, 1<<20))
	sender.fails("cut short", "reproduce", "-from="+bundle)
}

// asFormat1 returns a bundle of the frozen run that release 1.0.0 stored. That run's images are too large to keep, so
// the images of a new bundle take their place.
func asFormat1(t *testing.T, bundle string, bundled results.Run) string {
	const frozen = "../internal/host/results/testdata/format1"
	var ids []string
	for i, image := range must(results.Open(frozen)).Environment.Images {
		ids = append(ids, image.ID, bundled.Environment.Images[i].ID)
	}
	file := must(os.Create(filepath.Join(t.TempDir(), "old.zip")))
	defer file.Close()
	old := zip.NewWriter(file)
	for _, name := range []string{"run.json", "samples.csv"} {
		content := string(must(os.ReadFile(filepath.Join(frozen, name))))
		must(strings.NewReplacer(ids...).WriteString(must(old.Create("run/"+name)), content))
	}
	source := must(zip.OpenReader(bundle))
	defer source.Close()
	for _, entry := range source.File {
		if entry.Name == "images.tar" {
			check(t, old.Copy(entry))
		}
	}
	check(t, old.Close())
	return file.Name()
}
