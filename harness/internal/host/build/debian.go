package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// IsDebianHost reports whether this machine has Debian's package tools, as Debian and Ubuntu do.
func IsDebianHost() bool {
	_, err := os.Stat("/etc/debian_version")
	return err == nil && Installed("apt-get") && Installed("dpkg-deb")
}

// UnpackDebian puts the files of the packages under root. A package may be given as NAME=VERSION. No privileges are
// needed: if the host's package index is stale or absent, a private index is fetched.
func UnpackDebian(ctx context.Context, root string, packages ...string) error {
	work, err := os.MkdirTemp("", "flightbench-apt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	apt := func(args ...string) error {
		command := Command(ctx, "apt-get", args...)
		command.Dir = work
		return Run(command)
	}
	download := append([]string{"download"}, packages...)
	if apt(download...) != nil {
		if err := os.MkdirAll(filepath.Join(work, "lists", "partial"), 0o755); err != nil {
			return err
		}
		private := []string{"-o", "Dir::State::Lists=" + filepath.Join(work, "lists"), "-o", "Dir::Cache=" + work}
		// One unreachable source fails the update, though the others may be enough.
		updateErr := apt(append([]string{"update"}, private...)...)
		if err := apt(append(download, private...)...); err != nil {
			return fmt.Errorf("download %s: %w", strings.Join(packages, ", "), errors.Join(err, updateErr))
		}
	}
	archives, err := os.ReadDir(work)
	for _, archive := range archives {
		if filepath.Ext(archive.Name()) == ".deb" && err == nil {
			err = Run(Command(ctx, "dpkg-deb", "--extract", filepath.Join(work, archive.Name()), root))
		}
	}
	return err
}
