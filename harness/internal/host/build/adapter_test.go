package build

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheAdapterOfACommit(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	_, err := ResolveCommit(t.Context(), "HEAD")
	require.ErrorContains(t, err, "git clone of flightbench")

	git := func(args ...string) {
		identity := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
		require.NoError(t, Run(Command(t.Context(), "git", append(identity, args...)...)))
	}
	const source = ModuleDir + "/a.c"
	git("init")
	for _, content := range []string{"old", "new"} {
		require.NoError(t, Write(".", []File{{Name: "go.mod"}, {Name: "go.sum"}, {source, []byte(content), false}}))
		git("add", ".")
		git("commit", "--message="+content)
	}
	require.NoError(t, os.WriteFile(source, []byte("not committed"), 0o644))

	digests := map[string]bool{}
	for revision, want := range map[string]string{"HEAD~": "old", "HEAD": "new"} {
		commit, err := ResolveCommit(t.Context(), revision)
		require.NoError(t, err)
		tree, err := UnpackAdapter(t.Context(), commit)
		require.NoError(t, err)
		content, err := os.ReadFile(filepath.Join(tree.Dir, source))
		require.NoError(t, err)
		require.Equal(t, want, string(content))
		digest, err := tree.AdapterDigest()
		require.NoError(t, err)
		digests[digest] = true
	}
	require.Len(t, digests, 2)

	for _, revision := range []string{"nonesuch", "--all", "HEAD:go.mod", "HEAD~..HEAD", ""} {
		_, err := ResolveCommit(t.Context(), revision)
		require.ErrorContains(t, err, "git knows no commit", revision)
	}
}

func TestPackageNames(t *testing.T) {
	for _, name := range []string{"postgresql-$PG_MAJOR-postgis-3", "libstdc++6", "g++", "python3.13"} {
		require.NoError(t, CheckPackageName(name))
	}
	for _, name := range []string{"", "a b", "--yes", "postgresql-", "$HOME", "a;b", "a*", "ab\n", "./a.deb"} {
		require.Error(t, CheckPackageName(name), name)
	}
}
