package cli

import (
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggestion asks whether a mistyped word was meant as the nearest known word, if any is near.
func suggestion(typed, prefix string, known []string) string {
	const mostTypos, longestWord = 2, 40
	typed, best, fewest := strings.ToLower(typed[:min(len(typed), longestWord)]), "", mostTypos+1
	for _, word := range known {
		typos := levenshtein.ComputeDistance(typed, word)
		if len(typed) > mostTypos && (strings.HasPrefix(word, typed) || strings.HasPrefix(typed, word)) {
			typos = min(typos, mostTypos)
		}
		if typos < fewest && typos < len(typed) {
			best, fewest = word, typos
		}
	}
	if best == "" {
		return ""
	}
	return " (did you mean " + prefix + best + "?)"
}

// accumulating is the only flag whose repetitions add up.
const accumulating = "set"

// checkFlags refuses a flag that the verb lacks or that is empty, and warns of a repeated flag.
func checkFlags(flags *flag.FlagSet, args []string, warnings io.Writer) error {
	var known []string
	flags.VisitAll(func(f *flag.Flag) { known = append(known, f.Name) })
	seen := map[string]int{}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, value, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !strings.HasPrefix(args[i], "-") || name == "" || name == "h" || name == "help" {
			continue
		}
		f := flags.Lookup(name)
		if f == nil {
			return fmt.Errorf("there is no flag -%s%s", name, suggestion(name, "-", known))
		}
		seen[name]++
		if seen[name] == 2 && name != accumulating {
			fmt.Fprintf(warnings, "Warning: -%s is given more than once, and only the last counts.\n", name)
		}
		if !hasValue && !isSwitch(f) && i+1 < len(args) {
			i++
			value, hasValue = args[i], true
		}
		if hasValue && value == "" {
			return fmt.Errorf("-%s: %w", name, errEmpty)
		}
	}
	return nil
}
