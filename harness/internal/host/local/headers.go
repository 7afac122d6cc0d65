package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"flightbench/harness/internal/host/build"
)

// A header is a file that a build includes, with the Debian package that has it.
type header struct{ path, debianPackage string }

func clientHeaders(pg Postgres) []header {
	return []header{{filepath.Join(pg.ClientHeaders, "libpq-fe.h"), "libpq-dev"}}
}

// moduleHeaders asks for the package of exactly the server's version. Later headers, even of the same major version,
// can refer to symbols that the server lacks.
func moduleHeaders(pg Postgres) []header {
	server := fmt.Sprint("postgresql-server-dev-", pg.Major)
	if match := packageVersion.FindStringSubmatch(pg.Version); match != nil {
		server += "=" + match[1]
	}
	return []header{
		{filepath.Join(pg.ServerHeaders, "pg_config.h"), server},
		{"/usr/include/gssapi/gssapi.h", "krb5-multidev"},
		{"/usr/include/openssl/ssl.h", "libssl-dev"},
		{"/usr/include/unicode/ucol.h", "libicu-dev"},
	}
}

var (
	packageVersion = regexp.MustCompile(`\((?:Debian|Ubuntu) (\S+)\)$`)
	headerVersion  = regexp.MustCompile(`(?m)^#define PG_VERSION "(.*)"`)
)

// missingPackages names the packages of the headers that the host lacks.
func missingPackages(headers []header) []string {
	var packages []string
	for _, h := range headers {
		if !exists(h.path) {
			packages = append(packages, h.debianPackage)
		}
	}
	return packages
}

// unpackHeaders unpacks missing headers into the cache, and returns the folders to search for them.
func unpackHeaders(ctx context.Context, pg Postgres, headers []header) (includePath []string, err error) {
	packages := missingPackages(headers)
	if len(packages) == 0 || !build.IsDebianHost() {
		return nil, nil
	}
	cache, err := build.CacheDir()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(cache, "headers", cacheKey(pg, packages...))
	if err := build.Once(root, func(dir string) error { return build.UnpackDebian(ctx, dir, packages...) }); err != nil {
		return nil, fmt.Errorf("%w\nThe headers of %s cannot be downloaded: %s", err, pg.Version, headersAdvice(pg))
	}
	multiarch, _ := build.Output(build.Command(ctx, "cc", "-print-multiarch")) // Only some compilers know this flag.
	for _, dir := range []string{
		pg.ServerHeaders, pg.ClientHeaders, "/usr/include", "/usr/include/mit-krb5", "/usr/include/" + multiarch,
	} {
		includePath = append(includePath, filepath.Join(root, dir))
	}
	return includePath, nil
}

// checkHeaderVersion fails unless the first server headers that the compiler will find are those of the server.
func checkHeaderVersion(pg Postgres, includePath []string) error {
	for _, dir := range slices.Concat([]string{pg.ServerHeaders}, includePath) {
		config, err := os.ReadFile(filepath.Join(dir, "pg_config.h"))
		if err != nil {
			continue
		}
		found := "an unknown version"
		if match := headerVersion.FindSubmatch(config); match != nil {
			found = "PostgreSQL " + string(match[1])
		}
		if found == pg.Version {
			return nil
		}
		return fmt.Errorf("the server is %s, but the headers in %s are those of %s, so the module might not load: %s",
			pg.Version, dir, found, headersAdvice(pg))
	}
	return fmt.Errorf("the headers of %s are missing: %s", pg.Version, headersAdvice(pg))
}

// headersAdvice names the server too, because installing both together brings them to the same version.
func headersAdvice(pg Postgres) string {
	return installAdvice(
		fmt.Sprintf("postgresql-%d postgresql-server-dev-%[1]d libkrb5-dev libicu-dev", pg.Major),
		"one version of both postgresql-server and postgresql-server-devel")
}

func cacheKey(pg Postgres, more ...string) string {
	return build.Digest([]build.File{{Name: pg.Version + pg.Bin + strings.Join(more, " ")}})[:16]
}
