package cli

// A verbGroup is a heading in the help.
type verbGroup struct {
	heading string
	verbs   []verb
}

func verbGroups() []verbGroup {
	return []verbGroup{
		{"Measuring", []verb{{
			name: "bench", define: benchVerb, example: "-workloads=wide -sizes=1M -clients=flight,pgx",
			summary: "measures the clients against PostgreSQL, building what is missing.",
		}, {
			name: "reproduce", define: reproduceVerb, example: "-from=reference",
			summary: "measures a published result's plan here, and judges whether it holds.",
		}}},
		{"Stored results", []verb{{
			name: "compare", operands: []string{"reference", "measured"}, define: compareVerb,
			example: "apache-0.1.0 reference",
			summary: "judges whether a stored result holds in another, or in each of a list A,B,C.",
		}, {
			name: "report", operands: []string{"result"}, define: reportVerb, example: "reference",
			summary: "shows a stored result and remakes its reports, or puts a folder of runs on one page.",
		}, {
			name: "runs", define: runsVerb,
			summary: "lists the stored runs with their machines and verdicts.",
		}, {
			name: "bundle", operands: []string{"dir"}, define: bundleVerb, example: "results/runs/RUN",
			summary: "writes a run and its images as one file.",
		}}},
		{"This machine", []verb{{
			name: "build", define: buildVerb, example: "-postgres=15",
			summary: "builds the server and client images.",
		}, {
			name: "doctor", define: doctorVerb,
			summary: "checks this machine, and gives a fix for each problem.",
		}, {
			name: "clean", define: cleanVerb,
			summary: "removes flightbench's containers, images and cache, but no run.",
		}, {
			name: "install", define: installVerb, example: "-pgconfig=/usr/lib/postgresql/17/bin/pg_config",
			summary: "builds the adapter and installs it into a PostgreSQL on this host.",
		}}},
		{"Developing flightbench", []verb{{
			name: "test", define: testVerb, example: "-suites=unit",
			summary: "runs the project's tests.",
		}, {
			name: "sanitize", define: sanitizeVerb,
			summary: "runs the adapter's tests under the address and undefined-behaviour sanitizers.",
		}, {
			name: "lint", define: lintVerb,
			summary: "checks the Go and the C.",
		}, {
			name: "dist", define: distVerb, example: "-platforms=linux/amd64",
			summary: "makes the command's archives and the adapter's Debian package.",
		}}},
	}
}

func verbs() []verb {
	var all []verb
	for _, group := range verbGroups() {
		all = append(all, group.verbs...)
	}
	return all
}
