//go:build mage

// flightbench measures Arrow Flight SQL against PostgreSQL's ordinary protocol.
// "mage -h TARGET" explains a target's flags.
package main

import (
	"context"

	"flightbench/harness"
)

// Bench measures the clients against PostgreSQL, building what is missing.
func Bench(ctx context.Context,
	workloads *string, // integer (the default), string, wide, query, insert-integer, insert-string or a folder; each may carry sizes, as in integer:1:10M,wide:1M
	sizes *string, // rows, for workloads that carry no sizes (default 100K,1M,10M)
	clients *string, // any of flight, flight-executor, libpq, psql, pgx, copy, copy-parallel, floor, wire (default all)
	rounds *string, // samples of each client at each size (default 10)
	seed *string, // seed of the data and of the order (default 1 for the data, and a new order)
	timeout *string, // how long one sample may take (default 10m)
	out *string, // a new folder for the run (default: one under results/runs)
	servercpus *string, // the server's CPUs, like 2-3 (default: half of the cores, up to 4)
	clientcpus *string, // the clients' CPUs (default: as many other cores)
	servermemory *string, // the server's memory, like 4G (default: 40% of the machine's)
	clientmemory *string, // a client's memory (default: 40% of the machine's)
	runtime *string, // docker or local (default: docker, or local if no engine answers)
	postgres *string, // PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base
	base *string, // a Debian or Ubuntu image to build on, whose apt offers that version
	image *string, // measure this image of PostgreSQL with an arrow_flight_sql library
	server *string, // measure this running server, postgres://user@host:port/database; PGPASSWORD or ~/.pgpass may hold the password
	flight *string, // that server's Flight SQL address, grpc://host:port or grpc+tls://host:port
	adapter *string, // what to call an adapter that does not name itself, such as apache
	resume *string, // finish the interrupted run in this folder
) error {
	return run(ctx, []string{"bench"},
		flag{"workloads", workloads}, flag{"sizes", sizes}, flag{"clients", clients}, flag{"rounds", rounds},
		flag{"seed", seed}, flag{"timeout", timeout}, flag{"out", out}, flag{"servercpus", servercpus},
		flag{"clientcpus", clientcpus}, flag{"servermemory", servermemory}, flag{"clientmemory", clientmemory}, flag{"runtime", runtime},
		flag{"postgres", postgres}, flag{"base", base}, flag{"image", image}, flag{"server", server},
		flag{"flight", flight}, flag{"adapter", adapter}, flag{"resume", resume})
}

// Reproduce measures a published result's plan here, and judges whether it holds.
func Reproduce(ctx context.Context,
	from *string, // a published result's name, a CSV file, a run's folder or a bundle (default apache-0.1.0)
	tolerance *string, // how far a ratio may move and still hold (default 25%)
	workloads *string, // integer (the default), string, wide, query, insert-integer, insert-string or a folder; each may carry sizes, as in integer:1:10M,wide:1M
	sizes *string, // rows, for workloads that carry no sizes (default 100K,1M,10M)
	clients *string, // any of flight, flight-executor, libpq, psql, pgx, copy, copy-parallel, floor, wire (default all)
	rounds *string, // samples of each client at each size (default 10)
	seed *string, // seed of the data and of the order (default 1 for the data, and a new order)
	timeout *string, // how long one sample may take (default 10m)
	out *string, // a new folder for the run (default: one under results/runs)
	servercpus *string, // the server's CPUs, like 2-3 (default: half of the cores, up to 4)
	clientcpus *string, // the clients' CPUs (default: as many other cores)
	servermemory *string, // the server's memory, like 4G (default: 40% of the machine's)
	clientmemory *string, // a client's memory (default: 40% of the machine's)
	runtime *string, // docker or local (default: docker, or local if no engine answers)
	postgres *string, // PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base
	base *string, // a Debian or Ubuntu image to build on, whose apt offers that version
	image *string, // measure this image of PostgreSQL with an arrow_flight_sql library
	server *string, // measure this running server, postgres://user@host:port/database; PGPASSWORD or ~/.pgpass may hold the password
	flight *string, // that server's Flight SQL address, grpc://host:port or grpc+tls://host:port
	adapter *string, // what to call an adapter that does not name itself, such as apache
) error {
	return run(ctx, []string{"reproduce"},
		flag{"from", from}, flag{"tolerance", tolerance}, flag{"workloads", workloads}, flag{"sizes", sizes},
		flag{"clients", clients}, flag{"rounds", rounds}, flag{"seed", seed}, flag{"timeout", timeout},
		flag{"out", out}, flag{"servercpus", servercpus}, flag{"clientcpus", clientcpus}, flag{"servermemory", servermemory},
		flag{"clientmemory", clientmemory}, flag{"runtime", runtime}, flag{"postgres", postgres}, flag{"base", base},
		flag{"image", image}, flag{"server", server}, flag{"flight", flight}, flag{"adapter", adapter})
}

// Compare judges whether one stored result holds in another.
func Compare(ctx context.Context, reference, measured string,
	tolerance *string, // how far a ratio may move and still hold (default 25%)
) error {
	return run(ctx, []string{"compare", reference, measured}, flag{"tolerance", tolerance})
}

// Report remakes a run's reports from its stored data.
func Report(ctx context.Context, dir string) error {
	return run(ctx, []string{"report", dir})
}

// Bundle writes a run and its images as one file.
func Bundle(ctx context.Context, dir string,
	out *string, // the new file (default: the folder's name with .zip)
) error {
	return run(ctx, []string{"bundle", dir}, flag{"out", out})
}

// Build builds the server and client images.
func Build(ctx context.Context,
	postgres *string, // PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base
	base *string, // a Debian or Ubuntu image to build on, whose apt offers that version
) error {
	return run(ctx, []string{"build"}, flag{"postgres", postgres}, flag{"base", base})
}

// Doctor checks this machine, and gives a cure for each finding.
func Doctor(ctx context.Context) error {
	return run(ctx, []string{"doctor"})
}

// Clean removes flightbench's containers, images and cache, but no run.
func Clean(ctx context.Context) error {
	return run(ctx, []string{"clean"})
}

// Install builds the adapter and installs it into a PostgreSQL on this host.
func Install(ctx context.Context,
	pgconfig *string, // the pg_config of that PostgreSQL (default: the one on PATH)
	destdir *string, // put the files under this folder in place of /
) error {
	return run(ctx, []string{"install"}, flag{"pgconfig", pgconfig}, flag{"destdir", destdir})
}

// Test runs the project's tests.
func Test(ctx context.Context,
	suites *string, // any of unit, adapter, e2e (default all)
	postgres *string, // PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base
	base *string, // a Debian or Ubuntu image to build on, whose apt offers that version
) error {
	return run(ctx, []string{"test"}, flag{"suites", suites}, flag{"postgres", postgres}, flag{"base", base})
}

// Sanitize runs the adapter's tests under the address and undefined-behaviour sanitizers.
func Sanitize(ctx context.Context,
	postgres *string, // PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base
	base *string, // a Debian or Ubuntu image to build on, whose apt offers that version
) error {
	return run(ctx, []string{"sanitize"}, flag{"postgres", postgres}, flag{"base", base})
}

// Lint checks the Go and the C.
func Lint(ctx context.Context) error {
	return run(ctx, []string{"lint"})
}

// Dist makes the command's archives and the adapter's Debian package.
func Dist(ctx context.Context,
	platforms *string, // any of linux/amd64, linux/arm64, darwin/amd64, darwin/arm64 (default all)
	out *string, // the folder for the files (default dist)
	postgres *string, // PostgreSQL's major version: 17 (the default) or 15; 16 and 18 need -base
	base *string, // a Debian or Ubuntu image to build on, whose apt offers that version
) error {
	return run(ctx, []string{"dist"},
		flag{"platforms", platforms}, flag{"out", out}, flag{"postgres", postgres}, flag{"base", base})
}

// A flag's value is nil unless it was given.
type flag struct {
	name  string
	value *string
}

func run(ctx context.Context, args []string, flags ...flag) error {
	for _, f := range flags {
		if f.value != nil {
			args = append(args, "-"+f.name+"="+*f.value)
		}
	}
	return harness.Run(ctx, ".", args)
}
