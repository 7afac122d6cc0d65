package devtools

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/docker"
)

// DebianPackage writes the server image's adapter into dir, as a package for that image's release of Debian.
func DebianPackage(ctx context.Context, builder *build.Builder, dir string) (path string, err error) {
	image, err := builder.Server(ctx)
	if err != nil {
		return "", err
	}
	files, err := builder.Tree.Files("images/deb")
	if err != nil {
		return "", err
	}
	for name, source := range map[string]string{"copyright": "LICENSE", "deploy.md": "docs/deploy.md"} {
		content, err := os.ReadFile(source)
		if err != nil {
			return "", err
		}
		files = append(files, build.File{Name: "doc/" + name, Content: content})
	}
	name := fmt.Sprintf("postgresql-%d-flightbench-adapter", builder.Flavour.Postgres)
	spec := docker.Spec{
		Image: image.ID, Role: "package", Entrypoint: []string{"/" + workDir + "/package.sh", name, build.Version},
	}
	archive, err := build.Tar(build.Under(workDir, files))
	if err != nil {
		return "", err
	}
	var content, complaints bytes.Buffer
	if err := builder.Engine.Run(ctx, spec, archive, &content, &complaints); err != nil {
		return "", fmt.Errorf("make the Debian package: %w\n%s", err, &complaints)
	}
	file := fmt.Sprintf("%s_%s_%s.deb", name, build.Version, builder.Engine.Info.Architecture)
	return save(dir, file, content.Bytes())
}
