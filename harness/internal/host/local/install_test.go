package local

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/build"
)

func TestOnlyTheServersOwnHeadersWillDo(t *testing.T) {
	const server, later = "15.18 (Debian 15.18-0+deb12u1)", "15.20 (Debian 15.20-0+deb12u1)"
	headersOf := func(version string) string {
		dir, config := t.TempDir(), []byte(`#define PG_VERSION "`+version+"\"\n")
		require.NoError(t, build.Write(dir, []build.File{{Name: "pg_config.h", Content: config}}))
		return dir
	}
	pg := Postgres{Version: "PostgreSQL " + server, Major: 15, ServerHeaders: t.TempDir()}
	require.Contains(t, missingPackages(moduleHeaders(pg)), "postgresql-server-dev-15=15.18-0+deb12u1")
	require.ErrorContains(t, checkHeaderVersion(pg, nil), "are missing")
	require.NoError(t, checkHeaderVersion(pg, []string{headersOf(server)}))
	require.ErrorContains(t, checkHeaderVersion(pg, []string{headersOf(later)}), later)

	// The compiler finds installed headers before downloaded ones.
	pg.ServerHeaders = headersOf(later)
	require.ErrorContains(t, checkHeaderVersion(pg, []string{headersOf(server)}), "postgresql-server-dev")
}

func TestAModuleWithAnUndefinedSymbolIsCaught(t *testing.T) {
	pg, err := FindPostgres(t.Context(), 0)
	if os.Getenv("CI") == "" && (err != nil || runtime.GOOS != "linux" || !build.Installed("cc")) {
		t.Skip("needs PostgreSQL and a C compiler on a Linux host")
	}
	require.NoError(t, err)
	dir, source := t.TempDir(), []byte("void nonesuch(void); void _PG_init(void) { nonesuch(); }")
	require.NoError(t, build.Write(dir, []build.File{{Name: "a.c", Content: source}}))
	require.NoError(t, runCompiler(t.Context(), dir, nil, "cc", "-shared", "-fPIC", "-o", moduleFile, "a.c"))
	module, err := build.Executable(moduleFile, filepath.Join(dir, moduleFile))
	require.NoError(t, err)
	require.ErrorContains(t, checkLoads(t.Context(), pg, module), "undefined symbol: nonesuch")
}
