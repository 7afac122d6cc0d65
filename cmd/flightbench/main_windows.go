package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "flightbench does not run on Windows itself. Install WSL2 with `wsl --install`,\n"+
		"and then install and run flightbench inside WSL2.")
	os.Exit(1)
}
