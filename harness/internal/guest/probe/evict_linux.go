package probe

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// firstUserFile is the lowest number that PostgreSQL gives the file of a user's table or index.
const firstUserFile = 16384

// Evict drops the users' tables and indexes under a data directory from the page cache, and nothing else.
// The catalogs stay cached, so what the server then reads from storage is data.
func Evict(dataDir string) (eviction Eviction) {
	if _, err := os.ReadDir(filepath.Join(dataDir, "base")); err != nil {
		return Eviction{Error: err.Error()}
	}
	data := system{root: dataDir}
	for _, file := range append(data.glob("base/*/[0-9]*"), data.glob("pg_tblspc/*/*/*/[0-9]*")...) {
		// A relation's other files have names such as 16384.1 and 16384_vm.
		number, _, _ := strings.Cut(strings.ReplaceAll(path.Base(file), "_", "."), ".")
		if leadingNumber(number) < firstUserFile {
			continue
		}
		bytes, err := evictFile(filepath.Join(dataDir, file))
		// The server removes the files of dropped tables at any checkpoint.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Eviction{Error: err.Error()}
		}
		eviction.Bytes += bytes
	}
	return eviction
}

func evictFile(name string) (bytes int64, err error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	// The kernel drops only clean pages.
	if err := file.Sync(); err != nil {
		return 0, err
	}
	return info.Size(), os.NewSyscallError("fadvise", unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}
