// Package cli reads a command line and carries it out. The Mage targets and the
// flightbench command are both entry points to this package.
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
	// summary continues a sentence that starts with the name.
	summary string
	// example has arguments for the first line of the help.
	example string
	// define declares the flags, and returns what to do with them.
	define func(*flag.FlagSet) action
}

// Run carries out the call.
func Run(ctx context.Context, call Call) error {
	args := call.Args
	if len(args) == 0 {
		args = []string{"help"}
	}
	switch strings.TrimLeft(args[0], "-") {
	case "version":
		revision := build.CurrentRevision(ctx, call.Checkout)
		fmt.Fprintln(call.Stdout, strings.TrimSpace("flightbench "+build.Version+" "+revision.String()))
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
	// reproduce also takes its reference as an operand, as compare does.
	if flags.Lookup("from") != nil && len(operands) == 1 && !isSet(flags, "from") {
		if err := flags.Set("from", operands[0]); err != nil {
			return err
		}
		operands = nil
	}
	if len(operands) != len(v.operands) {
		// The operands are not repeated, because an operand may be an address with a password.
		return fmt.Errorf("usage: %s, where a flag is written -name=value", v.usage())
	}
	err := act(ctx, call, operands)
	if ctx.Err() != nil && err != nil && !errors.Is(err, bench.ErrInterrupted) {
		return bench.ErrInterrupted // whatever else went wrong follows from that
	}
	return err
}
