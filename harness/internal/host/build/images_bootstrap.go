package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"flightbench/harness/internal/host/docker"
)

func canBootstrap(engineArch string) bool {
	return IsDebianHost() && os.Geteuid() == 0 && engineArch == runtime.GOARCH &&
		Installed("wget") && Installed("unshare")
}

// bootstrap makes a minimal Debian in a temporary folder, and imports it.
func bootstrap(ctx context.Context, engine *docker.Engine, suite, name string) (docker.Image, error) {
	work, err := os.MkdirTemp(ScratchDir(), "flightbench-base-")
	if err != nil {
		return docker.Image{}, err
	}
	defer os.RemoveAll(work)
	tools, root := filepath.Join(work, "tools"), filepath.Join(work, "root")
	archive := filepath.Join(work, "root.tar")
	// Ubuntu does not have Debian's keys, without which no signature is checked.
	if err := UnpackDebian(ctx, tools, "debootstrap", "debian-archive-keyring"); err != nil {
		return docker.Image{}, err
	}
	// In namespaces of its own, debootstrap leaves no mount or process behind when interrupted.
	command := exec.CommandContext(ctx, "unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
		filepath.Join(tools, "usr/sbin/debootstrap"), "--variant=minbase", "--force-check-gpg",
		"--keyring="+filepath.Join(tools, "usr/share/keyrings/debian-archive-keyring.gpg"), suite, root)
	command.Env = append(os.Environ(), "DEBOOTSTRAP_DIR="+filepath.Join(tools, "usr/share/debootstrap"))
	if err := Run(command); err != nil {
		return docker.Image{}, err
	}
	if err := addUpdateSuites(filepath.Join(root, "etc/apt/sources.list"), suite); err != nil {
		return docker.Image{}, err
	}
	// debootstrap copies the host's name and resolver.
	if err := Run(Command(ctx, "tar", "--create", "--file", archive, "--directory", root, "--numeric-owner",
		"--exclude=./etc/hostname", "--exclude=./etc/resolv.conf",
		"--exclude=./var/cache/apt/archives/*.deb", "--exclude=./var/lib/apt/lists/*_*", ".")); err != nil {
		return docker.Image{}, err
	}
	file, err := os.Open(archive)
	if err != nil {
		return docker.Image{}, err
	}
	defer file.Close()
	return engine.Import(ctx, name, file)
}

// addUpdateSuites adds the suites that debootstrap leaves out, at the mirror it chose.
func addUpdateSuites(path, suite string) error {
	list, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	words := strings.Fields(string(list))
	if len(words) < 2 {
		return errors.New("debootstrap named no mirror in sources.list")
	}
	mirror := strings.TrimSuffix(words[1], "/")
	list = fmt.Appendf(list, "deb %s %s-updates main\n", mirror, suite)
	list = fmt.Appendf(list, "deb %s-security %s-security main\n", mirror, suite)
	return os.WriteFile(path, list, 0o644)
}
