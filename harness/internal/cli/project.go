package cli

import (
	"context"
	"flag"
	"fmt"

	"flightbench/harness/internal/develop"
	"flightbench/harness/internal/docker"
	"flightbench/harness/internal/images"
	"flightbench/harness/internal/release"
	"flightbench/harness/internal/upkeep"
)

func buildVerb(set *flag.FlagSet) action {
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		return images.With(ctx, orDefault(flavour), call.Stderr, func(builder *images.Builder) error {
			for _, build := range []func(context.Context) (docker.Image, error){builder.Server, builder.Client} {
				image, err := build(ctx)
				if err != nil {
					return err
				}
				fmt.Fprintf(call.Stdout, "%s %.19s\n", image.Name, image.ID)
			}
			return nil
		})
	}
}

func doctorVerb(*flag.FlagSet) action {
	return func(ctx context.Context, call Call, _ []string) error { return upkeep.Doctor(ctx, call.Stdout) }
}

func cleanVerb(*flag.FlagSet) action {
	return func(ctx context.Context, call Call, _ []string) error { return upkeep.Clean(ctx, call.Stdout) }
}

func installVerb(set *flag.FlagSet) action {
	pgConfig := set.String("pgconfig", "pg_config", "the pg_config of that PostgreSQL (default: the one on PATH)")
	destdir := set.String("destdir", "", "put the files under this folder in place of /")
	return func(ctx context.Context, call Call, _ []string) error {
		return release.Install(ctx, *pgConfig, *destdir, call.Stdout)
	}
}

func testVerb(set *flag.FlagSet) action {
	var suites []string
	set.Func("suites", "any of unit, adapter, e2e (default all)", subset(&suites, develop.Suites()))
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		if err := orDefault(flavour).Check(); err != nil {
			return err
		}
		return develop.Test(ctx, suites, orDefault(flavour), call.Stdout)
	}
}

func sanitizeVerb(set *flag.FlagSet) action {
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		return develop.Sanitize(ctx, orDefault(flavour), call.Stdout)
	}
}

func lintVerb(*flag.FlagSet) action {
	return func(ctx context.Context, call Call, _ []string) error { return develop.Lint(ctx, call.Stdout) }
}

func distVerb(set *flag.FlagSet) action {
	var platforms []string
	set.Func("platforms", "any of linux/amd64, linux/arm64, darwin/amd64, darwin/arm64 (default all)", subset(&platforms, release.Platforms()))
	out := set.String("out", "dist", "the folder for the files (default dist)")
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		if err := develop.RequireCheckout(); err != nil {
			return err
		}
		return images.With(ctx, orDefault(flavour), call.Stderr, func(builder *images.Builder) error {
			for _, platform := range platforms {
				path, err := release.Archive(ctx, platform, *out)
				if err != nil {
					return err
				}
				fmt.Fprintln(call.Stdout, path)
			}
			path, err := release.DebianPackage(ctx, builder, *out)
			if err == nil {
				fmt.Fprintln(call.Stdout, path)
			}
			return err
		})
	}
}
