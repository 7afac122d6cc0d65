package clients

import (
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Every client keeps the memory that it frees, so that none pays the kernel for it again on the second run.

// mallocTuning does so for libpq and psql. Results are made of small blocks, which glibc takes from the heap.
var mallocTuning = []string{
	"MALLOC_TRIM_THRESHOLD_=1099511627776",
	"MALLOC_TOP_PAD_=16777216",
	"MALLOC_MMAP_MAX_=0",
}

// TuneProcess readies this process for a sample, in the same way whichever
// client runs in it. memoryBytes is its limit, or 0 if it has only the machine's.
func TuneProcess(memoryBytes int64) error {
	if memoryBytes == 0 {
		var machine unix.Sysinfo_t
		if err := unix.Sysinfo(&machine); err != nil {
			return err
		}
		memoryBytes = int64(machine.Totalram) * int64(machine.Unit) / 2
	}
	// The collector runs between the two timings, and on the clock only if memory runs short.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(memoryBytes / 10 * 9)
	return preloadCode(os.Getpid())
}

// preloadCode keeps a fresh container's reading of a program, through the image's layers, off the clock.
func preloadCode(pid int) error {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	mappings, err := process.ProcMaps()
	if err != nil {
		return err
	}
	for _, mapping := range mappings {
		if !filepath.IsAbs(mapping.Pathname) {
			continue
		}
		size := mapping.EndAddr - mapping.StartAddr
		if pid == os.Getpid() {
			if _, _, errno := unix.Syscall(unix.SYS_MADVISE, mapping.StartAddr, size, unix.MADV_POPULATE_READ); errno == 0 {
				continue
			}
		}
		// For another process, or before Linux 5.14, the code can only be brought into the page cache.
		if file, err := os.Open(mapping.Pathname); err == nil {
			_, _ = io.Copy(io.Discard, io.NewSectionReader(file, mapping.Offset, int64(size)))
			file.Close()
		}
	}
	return nil
}
