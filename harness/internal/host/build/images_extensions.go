package build

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flightbench/harness/internal/host/docker"
)

// majorVariable stands for PostgreSQL's major version in the name of a package.
const majorVariable = "$PG_MAJOR"

// packageName follows Debian's policy, except that apt would take a final hyphen as a request to remove the package.
var packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`)

// CheckPackageName refuses a name that AddPackages would refuse.
func CheckPackageName(name string) error {
	if !packageName.MatchString(strings.ReplaceAll(name, majorVariable, "17")) {
		return fmt.Errorf("%q is not the name of a Debian package: write it like postgresql-%s-pgvector",
			name, majorVariable)
	}
	return nil
}

// AddPackages returns a server image with Debian packages added. With no names it returns the same image.
func (b *Builder) AddPackages(ctx context.Context, server docker.Image, names []string) (docker.Image, error) {
	if len(names) == 0 {
		return server, nil
	}
	for _, name := range names {
		if err := CheckPackageName(name); err != nil {
			return docker.Image{}, err
		}
	}
	major := cmp.Or(server.Getenv("PG_MAJOR"), fmt.Sprint(b.Flavour.Postgres))
	list := strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
	list = strings.ReplaceAll(list, majorVariable, major)
	name := fmt.Sprintf("%s:%s-%s", serverRepository, major, shortDigest(server.Name+" "+list))
	image, err := b.buildImage(ctx, name, "extensions", nil, imageArgument("SERVER", server),
		textArgument("FLIGHTBENCH_PACKAGES", list), textArgument("FLIGHTBENCH_USER", cmp.Or(server.User, "root")))
	if err != nil {
		return docker.Image{}, fmt.Errorf("install %s in the server image: %w", list, err)
	}
	return image, nil
}
