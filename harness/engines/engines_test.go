//go:build engines

// Package engines tests a release archive on the engines that this machine
// lacks, in a guest under QEMU. It knows flightbench only as a user does.
package engines

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// install boots a guest that has the command on its PATH, and every image but
// the clients' on a disk. Each engine builds that one, which needs no network.
func install(t *testing.T) guest {
	for _, program := range []string{"qemu-system-x86_64", "ssh", "docker"} {
		if _, err := exec.LookPath(program); err != nil || runtime.GOARCH != "amd64" {
			t.Fatalf(
				"this suite needs an amd64 machine with %s: on Debian, install qemu-system-x86, openssh-client and docker.io",
				program,
			)
		}
	}
	dir := t.TempDir()
	// This builds the images too, as the Debian package is made of them.
	t.Log(host(t, "go", "run", "-trimpath", "./cmd/flightbench", "dist", "-platforms=linux/amd64", "-out="+dir))
	base := strings.Fields(host(t, "docker", "images", "--format={{.Repository}}:{{.Tag}}",
		"--filter=reference=debian:trixie-slim", "--filter=reference=flightbench/base:trixie"))
	host(t, "docker", append([]string{"save", "--output=" + filepath.Join(dir, "images.tar"),
		"flightbench/packages:17", "flightbench/toolchain:17", "flightbench/postgres:17"}, base...)...)
	makeDisk(t, dir, base[0])
	g := boot(t, dir)

	archives, _ := filepath.Glob(filepath.Join(dir, "*.tar.gz")) // fails only on a bad pattern
	file, err := os.Open(archives[0])
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	script := "tar -xz -C /opt; ln -s /opt/flightbench-*/flightbench /usr/local/bin; " +
		"chmod a+r " + imagesDisk + "; install -d -m 777 /srv/runs"
	if output, err := (shell{t, g, "root", ""}).run(script, file); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return g
}

// A record is the part of run.json that these tests read.
type record struct {
	Environment struct {
		Machine struct {
			CgroupVersion int `json:"cgroup_version"`
		}
		Docker struct {
			Name          string
			StorageDriver string `json:"storage_driver"`
			Rootless      bool
		}
		ServerLimits limits   `json:"server_limits"`
		ClientLimits limits   `json:"client_limits"`
		NotIsolated  []string `json:"not_isolated"`
		Images       []struct{ Content string }
	}
}

type limits struct {
	CPUs        string
	MemoryBytes int64 `json:"memory_bytes"`
}

func (s shell) record(run string) record {
	s.t.Helper()
	var r record
	if err := json.Unmarshal([]byte(s.succeeds("cat "+run+"/run.json")), &r); err != nil {
		s.t.Fatal(err)
	}
	return r
}

// A relay hands each engine's bundle to the next.
type relay struct{ previous string }

// exercise measures, bundles, cleans and reproduces on the shell's engine, and returns the run's record.
func (r *relay) exercise(s shell, run string) record {
	t := s.t
	const secret = "proxy-secret"
	s.succeeds(
		`mkdir -p ~/.docker
		echo '{"proxies": {"default": {"httpProxy": "http://me:` + secret + `@127.0.0.1:9"}}}' >~/.docker/config.json`,
	)
	output := s.succeeds(
		"flightbench bench -sizes=1K -rounds=1 -clients=flight,libpq -servermemory=1G -clientmemory=512M -out="+run,
		"Building flightbench/client",
	)
	if strings.Contains(output, "Building flightbench/toolchain") {
		t.Errorf("the loaded images were not recognised:\n%s", output)
	}
	measured := s.record(run)
	if env := measured.Environment; env.Machine.CgroupVersion != 2 || len(env.NotIsolated) > 0 ||
		env.ServerLimits != (limits{"0", 1 << 30}) || env.ClientLimits != (limits{"1", 512 << 20}) {
		t.Errorf("not isolated as asked: %+v", env)
	}
	inspect := "docker history --no-trunc flightbench/client:17; docker image inspect flightbench/client:17; " +
		"cat " + run + "/run.json"
	if traces := s.succeeds(inspect); strings.Contains(traces, secret) {
		t.Errorf("the proxy's password was kept:\n%s", traces)
	}
	s.succeeds("flightbench doctor", "can run flightbench")
	s.succeeds("flightbench bundle " + run)

	// With its images gone, the engine has nothing but the bundle to go by.
	s.succeeds("flightbench clean", "Removed flightbench/client:17")
	if r.previous == "" {
		r.previous = run
	}
	verdict := s.succeeds("flightbench reproduce -detail -from=" + r.previous + ".zip -out=" + run + "-again")
	if strings.Contains(verdict, "Image of the") {
		t.Errorf("the bundle's images count as others:\n%s", verdict)
	}
	sent, received := s.record(r.previous).Environment.Images, s.record(run+"-again").Environment.Images
	if sent[0].Content == "" || sent[0] != received[0] || sent[1] != received[1] {
		t.Errorf("sent %v, and measured %v", sent, received)
	}
	if left := s.succeeds("docker ps --all --quiet; docker volume ls --quiet"); left != "" {
		t.Errorf("left behind: %s", left)
	}
	r.previous = run
	return measured
}

func TestEngines(t *testing.T) {
	g := install(t)
	const inRuns, loadImages = "cd /srv/runs\n", "docker load --input " + imagesDisk
	var bundles relay
	withDocker := func(t *testing.T, configuration string) shell {
		root := shell{t, g, "root", inRuns}
		root.succeeds("mkdir -p /etc/docker; echo '" + configuration + "' >/etc/docker/daemon.json; systemctl restart docker")
		t.Log(root.succeeds("docker version --format='Docker {{.Server.Version}}'"))
		root.succeeds(loadImages)
		return root
	}

	t.Run("none", func(t *testing.T) {
		shell{t, g, "tester", inRuns}.fails("flightbench bench", "The local runtime cannot stand in")
	})
	t.Run("docker", func(t *testing.T) {
		root := withDocker(t, "{}")
		if output := (shell{t, g, "tester", inRuns}).fails("flightbench bench", "permission denied"); strings.Contains(
			output,
			"stand in",
		) {
			t.Errorf("a denied socket was taken for no engine:\n%s", output)
		}
		if engine := bundles.exercise(root, "docker").Environment.Docker; engine.StorageDriver != "overlay2" {
			t.Errorf("ran on %+v", engine)
		}
	})
	t.Run("containerd", func(t *testing.T) {
		root := withDocker(t, `{"features": {"containerd-snapshotter": true}}`)
		if engine := bundles.exercise(root, "containerd").Environment.Docker; engine.StorageDriver != "overlayfs" {
			t.Errorf("ran on %+v", engine)
		}
	})
	shell{t, g, "root", ""}.succeeds("systemctl stop docker.socket docker containerd")
	t.Run("rootless", func(t *testing.T) {
		tester := shell{
			t,
			g,
			"tester",
			inRuns + "export DOCKER_HOST=unix://$XDG_RUNTIME_DIR/docker.sock PATH=$PATH:/usr/sbin:/usr/share/docker.io/contrib",
		}
		const start = "systemd-run --user --unit=docker --property=Delegate=yes --property=Type=notify " +
			"--property=NotifyAccess=all --setenv=PATH dockerd-rootless.sh"
		tester.succeeds(start)
		advice, _ := tester.run("flightbench doctor", nil) // with no image, it cannot tell for certain
		var recipe string
		for line := range strings.Lines(advice) {
			if strings.HasPrefix(line, "    ") && strings.Contains(line, "sudo ") && !strings.Contains(line, "fix:") {
				recipe += strings.ReplaceAll(line, "sudo ", "")
			}
		}
		if recipe == "" {
			t.Fatalf("no recipe in:\n%s", advice)
		}
		tester.succeeds(loadImages)
		tester.fails("flightbench bench -sizes=1K", "Delegate=")
		tester.succeeds("docker image rm flightbench/client:17") // the refused run built it, to read its limits back
		shell{t, g, "root", ""}.succeeds(recipe + "systemctl restart user@$(id -u tester)")
		tester.succeeds(start)
		if engine := bundles.exercise(tester, "rootless").Environment.Docker; !engine.Rootless {
			t.Errorf("ran on %+v", engine)
		}
		tester.succeeds("systemctl --user stop docker")
	})
	t.Run("podman", func(t *testing.T) {
		root := shell{t, g, "root", inRuns + "export DOCKER_HOST=unix:///run/podman/podman.sock"}
		t.Log(root.succeeds("systemctl start podman.socket; podman --version"))
		root.succeeds(loadImages)
		if engine := bundles.exercise(root, "podman").Environment.Docker; engine.Name != "Podman" {
			t.Errorf("ran on %+v", engine)
		}
	})
}
