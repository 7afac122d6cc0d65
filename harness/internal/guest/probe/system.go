package probe

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// ticksPerSecond is USER_HZ, the unit of CPU times under /proc.
const ticksPerSecond = 100

// A system is a root folder with /proc and /sys in it. Kernels differ in which
// files they have, so a missing one reads as empty or zero.
type system struct {
	root string
	proc procfs.FS
	self procfs.Proc
}

func systemAt(root string) system {
	proc, _ := procfs.NewFS(filepath.Join(root, "proc")) // without it, every reading is zero
	self, _ := proc.Self()
	return system{root, proc, self}
}

func (s system) memoryAndSwap() (memory, swap int64) {
	info, err := s.proc.Meminfo()
	if err != nil || info.MemTotalBytes == nil || info.SwapTotalBytes == nil {
		return 0, 0
	}
	return int64(*info.MemTotalBytes), int64(*info.SwapTotalBytes)
}

func (s system) has(path string) bool {
	_, err := os.Stat(filepath.Join(s.root, path))
	return err == nil
}

func (s system) text(path string) string {
	content, _ := os.ReadFile(filepath.Join(s.root, path))
	return strings.TrimSpace(string(content))
}

// glob returns the files that match, as paths that text takes.
func (s system) glob(pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(s.root), pattern) // fails only on a bad pattern
	return paths
}

// field returns the rest of the first line that starts with key. It is for the files that procfs does not parse.
func (s system) field(path, key string) string {
	const separators = ":= \t"
	for line := range strings.Lines(s.text(path)) {
		if rest, ok := strings.CutPrefix(line, key); ok && rest != "" && strings.Contains(separators, rest[:1]) {
			return strings.TrimSpace(strings.TrimLeft(rest, separators))
		}
	}
	return ""
}

func (s system) number(path, key string) int64 {
	return leadingNumber(s.field(path, key))
}

func leadingNumber(text string) int64 {
	digits, _, _ := strings.Cut(text, " ")
	number, _ := strconv.ParseInt(digits, 10, 64)
	return number
}
