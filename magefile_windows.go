//go:build mage

// flightbench does not run on Windows itself: use it inside WSL2.
package main

import (
	"fmt"
	"os"
)

// This runs before Mage reads the command line, so every target and flag gets the same advice.
func init() {
	fmt.Fprintln(os.Stderr, "flightbench does not run on Windows itself. Install WSL2 with `wsl --install`,\n"+
		"and then clone flightbench and run this command inside WSL2.")
	os.Exit(1)
}
