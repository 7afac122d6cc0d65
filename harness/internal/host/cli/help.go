package cli

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

const helpWidth = 80

// A flagGroup is a heading in the help of the verbs that measure.
type flagGroup struct {
	heading string
	names   []string
}

// flagGroups are in the order of the help. A flag that no group names, as a new condition's is, goes under the first
// heading.
var flagGroups = []flagGroup{
	{"What to measure", []string{"from", "workloads", "sizes", "clients"}},
	{"The server", []string{"postgres", "base", "set", "revision", "against", "image", "adapter", "server", "flight"}},
	{"Where to run", []string{
		"runtime", "servercpus", "clientcpus", "servermemory", "clientmemory", "clientengine", "serveraddress",
	}},
	{"The run", []string{"plan", "dryrun", "rounds", "seed", "timeout", "profile", "resume"}},
	{"The result", []string{"out", "label", "detail", "tolerance", "times"}},
}

// groupFlags sorts a verb's flags under headings. A verb that measures nothing has few flags, and one heading.
func groupFlags(flags *flag.FlagSet) []flagGroup {
	var all []string
	flags.VisitAll(func(f *flag.Flag) { all = append(all, f.Name) })
	if flags.Lookup("workloads") == nil {
		return []flagGroup{{"Flags", all}}
	}
	groups := slices.Clone(flagGroups)
	for i, group := range groups {
		groups[i].names = slices.DeleteFunc(slices.Clone(group.names), func(name string) bool {
			return flags.Lookup(name) == nil
		})
		all = slices.DeleteFunc(all, func(name string) bool { return slices.Contains(group.names, name) })
	}
	groups[0].names = append(groups[0].names, all...)
	return groups
}

func (v verb) usage() string {
	words := []string{v.name}
	for _, operand := range v.operands {
		words = append(words, strings.ToUpper(operand))
	}
	return strings.Join(append(words, "[flags]"), " ")
}

func (v verb) printHelp(out io.Writer, flags *flag.FlagSet) error {
	var help strings.Builder
	fmt.Fprintf(&help, "Example: flightbench %s\nUsage:   flightbench %s\n\n%s\n",
		strings.TrimSpace(v.name+" "+v.example), v.usage(), wordwrap.WrapString(v.name+" "+v.summary, helpWidth))
	for _, group := range groupFlags(flags) {
		if len(group.names) > 0 {
			fmt.Fprintf(&help, "\n%s:\n", group.heading)
		}
		for _, name := range group.names {
			f, term := flags.Lookup(name), "-"+name+"="
			if isSwitch(f) {
				term = "-" + name
			}
			help.WriteString(helpEntry(term, len("-serveraddress="), f.Usage))
		}
	}
	_, err := io.WriteString(out, help.String())
	return err
}

func printVerbs(out io.Writer) error {
	var help strings.Builder
	help.WriteString("flightbench measures Arrow Flight SQL against PostgreSQL's standard protocol.\n\n" +
		"Example: flightbench bench -sizes=1M\nUsage:   flightbench VERB [flags]\n")
	for _, group := range verbGroups() {
		fmt.Fprintf(&help, "\n%s:\n", group.heading)
		for _, v := range group.verbs {
			help.WriteString(helpEntry(v.name, len("reproduce"), v.summary))
		}
	}
	help.WriteString("\n`flightbench VERB --help` explains a verb's flags.\n" +
		"`flightbench --version` names this release.\n")
	_, err := io.WriteString(out, help.String())
	return err
}

// helpEntry returns a term with its explanation, which is wrapped in a column of its own.
func helpEntry(term string, termWidth int, text string) string {
	start := fmt.Sprintf("  %-*s  ", termWidth, term)
	wrapped := wordwrap.WrapString(text, uint(helpWidth-len(start)))
	return start + strings.ReplaceAll(wrapped, "\n", "\n"+strings.Repeat(" ", len(start))) + "\n"
}

// isSwitch reports whether a flag needs no value.
func isSwitch(f *flag.Flag) bool {
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}
