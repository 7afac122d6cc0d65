package postmaster

import (
	"cmp"
	"fmt"
	"net"

	"golang.org/x/sys/unix"
)

// checkPeer fails unless the process that listens on the other end is pid.
func checkPeer(conn *net.UnixConn, pid int) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(
		func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) },
	)
	if err := cmp.Or(controlErr, err); err != nil {
		return err
	}
	if int(peer.Pid) != pid {
		return fmt.Errorf("the socket belongs to process %d", peer.Pid)
	}
	return nil
}
