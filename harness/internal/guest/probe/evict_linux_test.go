package probe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestEvictionDropsTablesAndLeavesCatalogs(t *testing.T) {
	const size = 1 << 20
	content := strings.Repeat("x", size)
	data := fake(t, "base/5/1259", content, "base/5/16384", content, "base/5/16384.1", content,
		"pg_tblspc/16390/PG_17/5/16391_vm", content, "base/5/PG_VERSION", "17")
	if got := Evict(data.root); got != (Eviction{Bytes: 3 * size}) {
		t.Fatalf("got %+v", got)
	}
	if got := Evict(t.TempDir()); !strings.Contains(got.Error, "base") {
		t.Errorf("a folder that is no data directory gave %+v", got)
	}

	var filesystem unix.Statfs_t
	if err := unix.Statfs(data.root, &filesystem); err != nil {
		t.Fatal(err)
	}
	if filesystem.Type == unix.TMPFS_MAGIC {
		t.Skip("the temporary folder is in memory, so no read reaches storage")
	}
	self := processTree{systemAt("/"), os.Getpid()}
	for file, wantStorage := range map[string]bool{"base/5/1259": false, "base/5/16384": true} {
		before := self.readBytes()
		if _, err := os.ReadFile(filepath.Join(data.root, file)); err != nil {
			t.Fatal(err)
		}
		if read := self.readBytes() - before; (read >= size) != wantStorage {
			t.Errorf("%s: %d bytes came from storage", file, read)
		}
	}
}
