package postmaster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errNotListening = errors.New("PostgreSQL does not listen there, and another process may")

// descriptor is a link in /proc/PID/fd, and the socket that it led to.
type descriptor struct{ link, socket string }

func (d descriptor) checkOpen() error {
	if socket, _ := os.Readlink(d.link); socket != d.socket {
		return errNotListening
	}
	return nil
}

// findListening finds the process's socket that takes connections to the address.
func findListening(pid int, address netip.AddrPort) (descriptor, error) {
	sockets, err := listeningSockets(pid, address)
	if err != nil {
		return descriptor{}, err
	}
	directory := fmt.Sprintf("/proc/%d/fd", pid)
	entries, err := os.ReadDir(directory)
	if err != nil {
		return descriptor{}, err
	}
	for _, entry := range entries {
		link := filepath.Join(directory, entry.Name())
		// A client's socket may have been closed since the listing.
		if socket, _ := os.Readlink(link); slices.Contains(sockets, socket) {
			return descriptor{link, socket}, nil
		}
	}
	return descriptor{}, errNotListening
}

// listeningSockets names, as links in /proc do, whoever's sockets listen on the address or on all.
func listeningSockets(pid int, address netip.AddrPort) (sockets []string, err error) {
	const localColumn, stateColumn, inodeColumn, listening = 1, 3, 9, "0A"
	file, everywhere := "tcp6", netip.IPv6Unspecified()
	if address.Addr().Is4() {
		file, everywhere = "tcp", netip.IPv4Unspecified()
	}
	wanted := []string{procAddress(address.Addr(), address.Port()), procAddress(everywhere, address.Port())}
	table, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, file))
	for line := range strings.Lines(string(table)) {
		if row := strings.Fields(line); len(row) > inodeColumn && row[stateColumn] == listening &&
			slices.Contains(wanted, row[localColumn]) {
			sockets = append(sockets, "socket:["+row[inodeColumn]+"]")
		}
	}
	return sockets, err
}

// procAddress prints an address as /proc/net does: as words in the machine's byte order.
func procAddress(address netip.Addr, port uint16) string {
	var text []byte
	for word := range slices.Chunk(address.AsSlice(), 4) {
		text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, port)
}
