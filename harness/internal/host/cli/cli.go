// Package cli reads a command line and carries it out. The Mage targets and the
// flightbench command are both fronts on it.
package cli

//go:generate go test -run=TestMagefile -update

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"flightbench/harness/internal/host/bench"
	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/report"
)

// A Call is one command line.
type Call struct {
	Args []string
	// Checkout is the folder that the program was just built from, if any.
	Checkout string
	// Results go to Stdout, and progress to Stderr.
	Stdout, Stderr io.Writer
}

// screen describes Stdout.
func (c Call) screen(detail bool) report.Screen {
	screen := report.Screen{Detail: detail}
	if file, ok := c.Stdout.(*os.File); ok {
		screen.Width, _, _ = term.GetSize(int(file.Fd())) // 0 unless it is a terminal
	}
	return screen
}

// An action carries out a verb, once its flags are read.
type action func(ctx context.Context, call Call, operands []string) error

type verb struct {
	name     string
	operands []string
	summary  string
	// define declares the flags, and returns what to do with them.
	define func(*flag.FlagSet) action
}

func verbs() []verb {
	return []verb{
		{"bench", nil, "measures the clients against PostgreSQL, building what is missing.", benchVerb},
		{"reproduce", nil, "measures a published result's plan here, and judges whether it holds.", reproduceVerb},
		{"compare", []string{"reference", "measured"}, "judges whether one stored result holds in another.", compareVerb},
		{"report", []string{"result"}, "shows a stored result, and remakes a run's reports from its data.", reportVerb},
		{"runs", nil, "lists the stored runs with their answers.", runsVerb},
		{"bundle", []string{"dir"}, "writes a run and its images as one file.", bundleVerb},
		{"build", nil, "builds the server and client images.", buildVerb},
		{"doctor", nil, "checks this machine, and gives a cure for each finding.", doctorVerb},
		{"clean", nil, "removes flightbench's containers, images and cache, but no run.", cleanVerb},
		{"install", nil, "builds the adapter and installs it into a PostgreSQL on this host.", installVerb},
		{"test", nil, "runs the project's tests.", testVerb},
		{"sanitize", nil, "runs the adapter's tests under the address and undefined-behaviour sanitizers.", sanitizeVerb},
		{"lint", nil, "checks the Go and the C.", lintVerb},
		{"dist", nil, "makes the command's archives and the adapter's Debian package.", distVerb},
	}
}

// Run carries out the call.
func Run(ctx context.Context, call Call) error {
	args := call.Args
	if len(args) == 0 {
		args = []string{"help"}
	}
	switch strings.TrimLeft(args[0], "-") {
	case "version":
		fmt.Fprintln(call.Stdout, strings.TrimSpace("flightbench "+build.Version+" "+build.CurrentRevision(ctx, call.Checkout).String()))
		return nil
	case "help", "h":
		if len(args) == 1 {
			return printVerbs(call.Stdout)
		}
		args = []string{args[1], "-help"}
	}
	i := slices.IndexFunc(verbs(), func(v verb) bool { return v.name == args[0] })
	if i < 0 {
		var names []string
		for _, v := range verbs() {
			names = append(names, v.name)
		}
		return fmt.Errorf("unknown verb %q%s: `flightbench --help` lists them", args[0], suggestion(args[0], "", names))
	}
	return verbs()[i].run(ctx, call, args[1:])
}

func (v verb) run(ctx context.Context, call Call, args []string) error {
	flags := flag.NewFlagSet(v.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	act := v.define(flags)
	if err := checkFlags(flags, args, call.Stderr); err != nil {
		return fmt.Errorf("%s: %w; its help lists the flags", v.name, err)
	}
	// Flags may follow operands, as they do with Mage.
	var operands []string
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return v.printHelp(call.Stdout, flags)
		} else if err != nil {
			return fmt.Errorf("%s: %w (its help lists the flags)", v.name, err)
		}
		if flags.NArg() == 0 {
			break
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
	// What is to be reproduced may be named as compare names it.
	if from := flags.Lookup("from"); from != nil && len(operands) == 1 && from.Value.String() == from.DefValue {
		if err := flags.Set("from", operands[0]); err != nil {
			return err
		}
		operands = nil
	}
	if len(operands) != len(v.operands) {
		// The operands are not repeated: one may be an address with a password.
		return fmt.Errorf("usage: %s, where a flag is written -name=value", v.usage())
	}
	err := act(ctx, call, operands)
	if ctx.Err() != nil && err != nil && !errors.Is(err, bench.ErrInterrupted) {
		return bench.ErrInterrupted // whatever else went wrong follows from that
	}
	return err
}

func (v verb) usage() string {
	return strings.Join(slices.Concat([]string{v.name}, strings.Fields(strings.ToUpper(strings.Join(v.operands, " "))), []string{"[flags]"}), " ")
}

func (v verb) printHelp(out io.Writer, flags *flag.FlagSet) error {
	fmt.Fprintf(out, "Usage: flightbench %s\n\nIt %s\n\n", v.usage(), v.summary)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	flags.VisitAll(func(f *flag.Flag) {
		if isSwitch(f) {
			fmt.Fprintf(table, "  -%s\t%s\n", f.Name, f.Usage)
		} else {
			fmt.Fprintf(table, "  -%s=\t%s\n", f.Name, f.Usage)
		}
	})
	return table.Flush()
}

// isSwitch reports whether a flag needs no value.
func isSwitch(f *flag.Flag) bool {
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}

func printVerbs(out io.Writer) error {
	fmt.Fprint(out, "flightbench measures Arrow Flight SQL against PostgreSQL's ordinary protocol.\n\nUsage: flightbench VERB [flags]\n\n")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, v := range verbs() {
		fmt.Fprintf(table, "  %s\t%s\n", v.name, v.summary)
	}
	fmt.Fprint(table, "\n`flightbench VERB --help` explains a verb's flags; `flightbench --version` names this release.\n")
	return table.Flush()
}
