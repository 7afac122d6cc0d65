// Package devtools tests, lints and packages flightbench itself. No package of the product depends on it, except
// that the command line lists its verbs.
package devtools

import (
	"errors"
	"os"
	"strings"
)

// workDir is where tests and scripts are put in a container.
const workDir = "opt/flightbench"

// RequireCheckout fails unless the working folder is the top of a checkout.
func RequireCheckout() error {
	module, _ := os.ReadFile("go.mod") // A missing file fails the check below.
	if _, err := os.Stat("magefile.go"); err != nil || !strings.HasPrefix(string(module), "module flightbench") {
		return errors.New("this works on flightbench's sources: run it at the top of a checkout")
	}
	return nil
}
