package cli

import (
	"flag"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func helpOf(t *testing.T, args ...string) string {
	var help strings.Builder
	require.NoError(t, Run(t.Context(), Call{Args: args, Stdout: &help}))
	for line := range strings.SplitSeq(help.String(), "\n") {
		require.LessOrEqual(t, utf8.RuneCountInString(line), helpWidth, line)
	}
	return help.String()
}

func TestHelpHasEveryFlagOnceAndAnExampleThatParses(t *testing.T) {
	defined := map[string]bool{}
	for _, v := range verbs() {
		help, flags := helpOf(t, v.name, "--help"), flag.NewFlagSet(v.name, flag.ContinueOnError)
		require.True(t, strings.HasPrefix(help, "Example: flightbench "+v.name), help)
		v.define(flags)
		words := strings.Join(strings.Fields(help), " ")
		flags.VisitAll(func(f *flag.Flag) {
			defined[f.Name] = true
			entries := strings.Count(help, "\n  -"+f.Name+"=") + strings.Count(help, "\n  -"+f.Name+" ")
			require.Equal(t, 1, entries, "%s -%s", v.name, f.Name)
			require.Contains(t, words, f.Usage, "a word is broken")
		})
		require.NoError(t, flags.Parse(strings.Fields(v.example)))
		require.Len(t, flags.Args(), len(v.operands), v.name)
	}
	for _, group := range flagGroups {
		for _, name := range group.names {
			require.True(t, defined[name], "no verb has -%s", name)
		}
	}
}

func TestTheDevelopersVerbsHaveTheirOwnHeading(t *testing.T) {
	users, developers, _ := strings.Cut(helpOf(t, "--help"), "Developing flightbench")
	require.Contains(t, users, "\n  install ")
	require.Contains(t, developers, "\n  test ")
}
