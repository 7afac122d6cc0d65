package devtools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

// DebianPackage writes the server image's adapter into dir, as a package for that image's release of Debian.
func DebianPackage(ctx context.Context, builder *build.Builder, dir string) (path string, err error) {
	image, err := builder.Server(ctx)
	if err != nil {
		return "", err
	}
	script, err := os.ReadFile(filepath.Join(builder.Tree.Dir, "images/deb/package.sh"))
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("postgresql-%d-flightbench-adapter", builder.Flavour.Postgres)
	command := []string{"sh", "-c", string(script), "package.sh", name, build.Version}
	content, err := builder.Engine.Output(ctx, docker.Spec{Image: image.ID, Role: "package", Entrypoint: command})
	if err != nil {
		return "", err
	}
	return save(dir, fmt.Sprintf("%s_%s_%s.deb", name, build.Version, builder.Engine.Info.Architecture), content)
}
