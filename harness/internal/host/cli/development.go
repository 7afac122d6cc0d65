package cli

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"flightbench/harness/internal/devtools"
	"flightbench/harness/internal/host/build"
)

func testVerb(set *flag.FlagSet) action {
	var suites []string
	set.Func("suites", "any of "+strings.Join(devtools.Suites(), ", ")+" (default unit,adapter,smoke)",
		subset(&suites, devtools.Suites()))
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		return devtools.Test(ctx, suites, orDefault(flavour), call.Stdout)
	}
}

func sanitizeVerb(set *flag.FlagSet) action {
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		return devtools.Sanitize(ctx, orDefault(flavour), call.Stdout)
	}
}

func lintVerb(*flag.FlagSet) action {
	return func(ctx context.Context, call Call, _ []string) error { return devtools.Lint(ctx, call.Stdout) }
}

func distVerb(set *flag.FlagSet) action {
	platforms := devtools.Platforms()
	set.Func("platforms", "any of "+strings.Join(devtools.Platforms(), ", ")+" (default all)",
		subset(&platforms, devtools.Platforms()))
	out := set.String("out", "dist", "the folder for the files (default dist)")
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		if err := devtools.RequireCheckout(); err != nil {
			return err
		}
		return build.WithBuilder(ctx, orDefault(flavour), call.Stderr, func(builder *build.Builder) error {
			for _, platform := range platforms {
				path, err := devtools.Archive(ctx, platform, *out)
				if err != nil {
					return err
				}
				fmt.Fprintln(call.Stdout, path)
			}
			path, err := devtools.DebianPackage(ctx, builder, *out)
			if err == nil {
				fmt.Fprintln(call.Stdout, path)
			}
			return err
		})
	}
}
