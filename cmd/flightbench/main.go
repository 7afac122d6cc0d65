//go:build !windows

// Command flightbench measures Arrow Flight SQL against PostgreSQL's ordinary
// protocol. It has the verbs and flags of the Mage targets, and needs no checkout.
package main

import (
	"context"
	"fmt"
	"os"

	"flightbench/harness"
)

func main() {
	if err := harness.Run(context.Background(), "", os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "flightbench:", err)
		os.Exit(1)
	}
}
