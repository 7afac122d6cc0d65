package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// DryRun prints the plan that New would carry out, and how long that should
// take. It builds, starts, claims and stores nothing.
func DryRun(ctx context.Context, spec experiment.Spec, options Options, out io.Writer) (err error) {
	s, err := connect(ctx, spec, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	expected, _, err := s.preview()
	if err != nil {
		return err
	}
	if err := printPlan(out, expected.Plan); err != nil {
		return err
	}
	return s.announce(ctx, out, expected, options)
}

func printPlan(out io.Writer, p results.Plan) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Runtime\t%s: %s\n", p.Runtime, describe(p))
	for _, server := range p.Servers {
		fmt.Fprintf(table, "%s\t%s\n", strings.TrimSpace("Server "+server.Name), describeServer(server))
	}
	fmt.Fprintf(table, "Rounds\t%d, with %s for each sample\n", p.Rounds, p.Timeout())
	fmt.Fprintf(table, "Seeds\tdata %d, order %d\n\n", p.Seeds.Data, p.Seeds.Order)
	fmt.Fprintln(table, "Case\tClients")
	for _, c := range p.Cases {
		clients := strings.Join(c.Clients, ", ")
		if c.Rounds > 0 {
			clients += fmt.Sprintf(" (rounds: %d)", c.Rounds)
		}
		fmt.Fprintf(table, "%s\t%s\n", c.ID(), clients)
	}
	fmt.Fprintln(table)
	for _, skip := range p.Skipped {
		fmt.Fprintf(table, "%s is skipped in %s: %s.\n", skip.Client, skip.Workload, skip.Reason)
	}
	return table.Flush()
}

func describeServer(server results.Server) string {
	text := fmt.Sprintf("PostgreSQL %d with our adapter", server.Postgres)
	switch {
	case server.Origin == results.Running:
		text = "already running"
	case server.Origin == results.FromImage:
		text = "the image " + server.Image
	case server.Base != "":
		text += ", on " + server.Base
	}
	if server.Revision != "" {
		text += fmt.Sprintf(", at %s (%.12s)", server.Revision, server.Commit)
	}
	if server.Bundled {
		text += ", from the bundle"
	}
	for _, setting := range server.Settings {
		text += fmt.Sprintf(", %s=%s", setting.Name, setting.Value)
	}
	return text
}
