package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flightbench/harness/internal/host/build"
)

// Postgres is an installation of PostgreSQL on this host.
type Postgres struct {
	PGConfig string
	Version  string // such as "PostgreSQL 17.6 (Debian 17.6-0+deb13u1)"
	Major    int

	Bin, Lib, Share              string
	ClientHeaders, ServerHeaders string
}

var majorVersion = regexp.MustCompile(`^PostgreSQL (\d+)`)

// ReadPostgres asks a pg_config about its installation.
func ReadPostgres(ctx context.Context, pgConfig string) (Postgres, error) {
	path, err := exec.LookPath(pgConfig)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return Postgres{}, err
	}
	pg := Postgres{PGConfig: path}
	for option, value := range map[string]*string{
		"--version": &pg.Version, "--bindir": &pg.Bin, "--pkglibdir": &pg.Lib, "--sharedir": &pg.Share,
		"--includedir": &pg.ClientHeaders, "--includedir-server": &pg.ServerHeaders,
	} {
		if *value, err = build.Output(build.Command(ctx, path, option)); err != nil {
			return Postgres{}, err
		}
	}
	// Debian ships pg_config with the client programs, which can be upgraded without the server.
	if pg.hasServer() {
		version, err := build.Output(build.Command(ctx, filepath.Join(pg.Bin, "postgres"), "--version"))
		if err != nil {
			return Postgres{}, err
		}
		pg.Version = strings.Replace(version, "postgres (PostgreSQL)", "PostgreSQL", 1)
	}
	match := majorVersion.FindStringSubmatch(pg.Version)
	if match == nil {
		return Postgres{}, fmt.Errorf("%s is not a pg_config", pgConfig)
	}
	pg.Major, err = strconv.Atoi(match[1])
	if err != nil || pg.Major < build.OldestPostgres || pg.Major > build.NewestPostgres {
		return Postgres{}, fmt.Errorf("%s belongs to %s, and the adapter needs %d to %d",
			pgConfig, pg.Version, build.OldestPostgres, build.NewestPostgres)
	}
	return pg, nil
}

func (pg Postgres) hasServer() bool {
	return exists(filepath.Join(pg.Bin, "postgres"))
}

// FindPostgres returns the host's server of that major version. For 0 it returns the
// server whose pg_config is on PATH, or else the newest.
func FindPostgres(ctx context.Context, major int) (Postgres, error) {
	onDebian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_config") // the patterns are valid
	onRedHat, _ := filepath.Glob("/usr/pgsql-*/bin/pg_config")
	slices.Reverse(onDebian)
	slices.Reverse(onRedHat)
	for _, candidate := range slices.Concat([]string{"pg_config"}, onDebian, onRedHat) {
		pg, err := ReadPostgres(ctx, candidate)
		if err == nil && pg.Major == cmp.Or(major, pg.Major) && pg.hasServer() {
			return pg, nil
		}
	}
	version, suffix := fmt.Sprintf("%d to %d", build.OldestPostgres, build.NewestPostgres), ""
	if major != 0 {
		version, suffix = strconv.Itoa(major), "-"+strconv.Itoa(major)
	}
	return Postgres{}, fmt.Errorf("this host has no PostgreSQL %s server: %s, or put its pg_config on PATH",
		version, installAdvice("postgresql"+suffix, "postgresql-server and postgresql-contrib"))
}

// installAdvice names packages as Debian does, and as Fedora does.
func installAdvice(onDebian, elsewhere string) string {
	if build.IsDebianHost() {
		return "run `sudo apt-get install " + onDebian + "`"
	}
	return "install " + elsewhere + " (as Fedora names them)"
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
