package build

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"slices"
	"strings"

	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/results"
)

// Version is this release of flightbench.
const Version = "2.0.0"

// stamp is a Revision's text, set by the linker in release archives.
var stamp string

const dirtyMark = "-dirty"

// A Revision is the commit that this program was built from, if known.
type Revision struct {
	Commit string
	Dirty  bool
}

func (r Revision) String() string {
	if r.Dirty {
		return r.Commit + dirtyMark
	}
	return r.Commit
}

// LinkerFlag stamps a program with the revision.
func (r Revision) LinkerFlag() string {
	return "-X flightbench/harness/internal/host/build.stamp=" + r.String()
}

// CurrentRevision asks git if this program runs from a checkout, and otherwise
// reads what the build left in it.
func CurrentRevision(ctx context.Context, checkout string) Revision {
	if checkout != "" {
		git := func(args ...string) (string, error) {
			args = append([]string{"--no-optional-locks", "-C", checkout}, args...)
			return Output(Command(ctx, "git", args...))
		}
		// A prefix means that the sources merely lie inside some other repository.
		prefix, _ := git("rev-parse", "--show-prefix")
		commit, err := git("rev-parse", "HEAD")
		if err != nil || prefix != "" {
			return Revision{}
		}
		// Mage's generated main file is there while it compiles.
		changes, err := git("status", "--porcelain", "--", ".", ":!mage_output_file.go")
		return Revision{commit, err != nil || changes != ""}
	}
	var revision Revision
	revision.Commit, revision.Dirty = strings.CutSuffix(stamp, dirtyMark)
	if info, ok := debug.ReadBuildInfo(); ok && stamp == "" {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				revision.Commit = setting.Value
			case "vcs.modified":
				revision.Dirty = setting.Value == "true"
			}
		}
	}
	return revision
}

// ReadGateway returns the gateway program in a server image, or nil if the image has another adapter.
func ReadGateway(ctx context.Context, engine *docker.Engine, server docker.Image) ([]byte, error) {
	path := fmt.Sprintf("/usr/lib/postgresql/%s/lib/%s", server.Getenv("PG_MAJOR"), Gateway.Name)
	program, err := engine.ReadFile(ctx, server, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return program, err
}

// Describe returns the Go version, the settings and the modules of compiled programs. It ignores a nil program. The Go
// version and the settings are the last program's.
func Describe(programs ...[]byte) (results.Build, error) {
	build := results.Build{Version: Version}
	for _, program := range programs {
		if program == nil {
			continue
		}
		info, err := buildinfo.Read(bytes.NewReader(program))
		if err != nil {
			return results.Build{}, fmt.Errorf("read a program's versions: %w", err)
		}
		build.GoVersion = info.GoVersion
		build.GoSettings = nil
		for _, setting := range info.Settings {
			// GOAMD64, GOARM64, GOEXPERIMENT and the like change the code, as these flags do.
			platform := setting.Key == "GOOS" || setting.Key == "GOARCH"
			flag := slices.Contains([]string{"-gcflags", "-tags", "-race"}, setting.Key)
			if strings.HasPrefix(setting.Key, "GO") && !platform || flag {
				build.GoSettings = append(build.GoSettings, setting.Key+"="+setting.Value)
			}
		}
		for _, module := range info.Deps {
			build.Modules = append(build.Modules, results.Component{Name: module.Path, Version: module.Version})
		}
	}
	slices.SortFunc(build.Modules, func(a, b results.Component) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
	})
	build.Modules = slices.Compact(build.Modules)
	return build, nil
}
