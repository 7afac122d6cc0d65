// Package socket reads and writes a connection without telling Go's scheduler of each system call.
//
// Go's sockets never block, but its scheduler prepares for every call to do so. That wakes the runtime's
// monitor thread, which then competes with the backends for the CPU throughout a small query.
package socket

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

type conn struct {
	net.Conn
	raw syscall.RawConn
}

// Wrap takes a TCP or a Unix connection.
func Wrap(plain net.Conn) (net.Conn, error) {
	raw, err := plain.(syscall.Conn).SyscallConn()
	return conn{plain, raw}, err
}

// transfer makes one read or write, once the socket is ready for it.
func transfer(whenReady func(func(fd uintptr) bool) error, call uintptr, buffer []byte) (int, error) {
	var count uintptr
	var errno syscall.Errno
	if err := whenReady(func(fd uintptr) bool {
		count, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
		return errno != syscall.EAGAIN
	}); err != nil {
		return 0, err
	}
	if errno != 0 {
		return 0, os.NewSyscallError("socket", errno)
	}
	return int(count), nil
}

func (c conn) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	count, err := transfer(c.raw.Read, syscall.SYS_READ, buffer)
	if count == 0 && err == nil {
		return 0, io.EOF
	}
	return count, err
}

func (c conn) Write(buffer []byte) (written int, err error) {
	for written < len(buffer) && err == nil {
		var count int
		count, err = transfer(c.raw.Write, syscall.SYS_WRITE, buffer[written:])
		written += count
	}
	return written, err
}

// WriteBoth sends head and then tail, with no copy. Only a plain connection can do that in one system
// call, which is worth the scheduler's cost if there is a tail.
func WriteBoth(to net.Conn, head, tail []byte) error {
	if wrapped, ok := to.(conn); ok && len(tail) > 0 {
		to = wrapped.Conn
	}
	_, err := (&net.Buffers{head, tail}).WriteTo(to)
	return err
}
