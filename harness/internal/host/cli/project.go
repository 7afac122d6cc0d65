package cli

import (
	"context"
	"flag"
	"fmt"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/clean"
	"flightbench/harness/internal/host/docker"
	"flightbench/harness/internal/host/doctor"
	"flightbench/harness/internal/host/local"
)

func buildVerb(set *flag.FlagSet) action {
	flavour := defineFlavour(set)
	return func(ctx context.Context, call Call, _ []string) error {
		return build.WithBuilder(ctx, orDefault(flavour), call.Stderr, func(builder *build.Builder) error {
			for _, buildImage := range []func(context.Context) (docker.Image, error){builder.Server, builder.Client} {
				image, err := buildImage(ctx)
				if err != nil {
					return err
				}
				fmt.Fprintf(call.Stdout, "%s %.19s\n", image.Name, image.ID)
			}
			return nil
		})
	}
}

func doctorVerb(set *flag.FlagSet) action {
	server := set.String("server", "", "also log in to this running server, postgres://user@host:port/database")
	flight := set.String("flight", "", "also log in at that server's Flight SQL address, grpc://host:port")
	return func(ctx context.Context, call Call, _ []string) error {
		external, err := externalServer(*server, *flight)
		if err != nil {
			return err
		}
		return doctor.Run(ctx, external, call.Stdout)
	}
}

func cleanVerb(*flag.FlagSet) action {
	return func(ctx context.Context, call Call, _ []string) error { return clean.Run(ctx, call.Stdout) }
}

func installVerb(set *flag.FlagSet) action {
	pgConfig := set.String("pgconfig", "pg_config", "the pg_config of that PostgreSQL (default: the one on PATH)")
	destdir := set.String("destdir", "", "put the files under this folder in place of /")
	return func(ctx context.Context, call Call, _ []string) error {
		return local.Install(ctx, *pgConfig, *destdir, call.Stdout)
	}
}
