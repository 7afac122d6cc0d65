package slots

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapDescriptor maps a file that another process of this user has open.
func mapDescriptor(pid, descriptor uint32) ([]byte, error) {
	file, err := unix.Open(
		fmt.Sprintf("/proc/%d/fd/%d", pid, descriptor),
		unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY,
		0,
	)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(file) }()

	var status unix.Stat_t
	seals, err := unix.FcntlInt(uintptr(file), unix.F_GET_SEALS, 0)
	if err := errors.Join(err, unix.Fstat(file, &status)); err != nil {
		return nil, err
	}
	if seals&unix.F_SEAL_SHRINK == 0 || status.Size != sharedBytes {
		return nil, errors.New("the file is not the module's shared memory")
	}
	return unix.Mmap(file, 0, sharedBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func unmap(memory []byte) { _ = unix.Munmap(memory) }

// wake ends the backend's FUTEX_WAIT. That has a timeout, so a failure here only delays it.
func wake(futex *atomic.Uint32) {
	const futexWake = 1
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(futex)), futexWake, 1)
}
