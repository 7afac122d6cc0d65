package link

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"flightbench/harness/internal/protocol"
)

// serveEcho answers each size that it is sent with that many bytes.
func serveEcho(listener net.Listener) error {
	filler := make([]byte, largestPiece)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			for size := int64(0); binary.Read(conn, binary.BigEndian, &size) == nil; {
				for ; size > 0; size -= largestPiece {
					if _, err := conn.Write(filler[:min(size, largestPiece)]); err != nil {
						return
					}
				}
			}
		}()
	}
}

// fetch returns the median time of some requests for size bytes.
func fetch(conn net.Conn, size int64, times int) (time.Duration, error) {
	buffer := make([]byte, largestPiece)
	taken := make([]time.Duration, times)
	for i := range taken {
		start := time.Now()
		err := binary.Write(conn, binary.BigEndian, size)
		for left := size; left > 0 && err == nil; left -= largestPiece {
			_, err = io.ReadFull(conn, buffer[:min(left, largestPiece)])
		}
		if err != nil {
			return 0, fmt.Errorf("measure the link: %w", err)
		}
		taken[i] = time.Since(start)
	}
	slices.Sort(taken)
	return taken[times/2], nil
}

func roundTrip(conn net.Conn, expected time.Duration) (time.Duration, error) {
	const budget = 200 * time.Millisecond
	return fetch(conn, 1, min(max(int(budget/(expected+1)), 5), 201))
}

// Measure measures a link's round trip, and its rate towards the client.
func Measure(request protocol.MeasureLink) (protocol.LinkQuality, error) {
	conn, err := Dial(request.Echo)
	if err != nil {
		return protocol.LinkQuality{}, fmt.Errorf("reach the link: %w", err)
	}
	defer conn.Close()
	trip, err := roundTrip(conn, time.Duration(request.Expected.RoundTripSeconds*float64(time.Second)))
	if err != nil {
		return protocol.LinkQuality{}, err
	}
	const transferSeconds = 0.2
	size := min(int64(request.Expected.BitsPerSecond/8*transferSeconds), 256<<20)
	transfer, err := fetch(conn, size, 3)
	rate := 8 * float64(size) / max(transfer-trip, 1).Seconds()
	return protocol.LinkQuality{RoundTripSeconds: trip.Seconds(), BitsPerSecond: rate}, err
}

// Dial connects to a process that was just started, and retries until the process listens.
func Dial(address string) (net.Conn, error) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.DialTimeout("tcp", address, time.Until(deadline))
		if !errors.Is(err, syscall.ECONNREFUSED) || time.Now().After(deadline) {
			return conn, err
		}
	}
}
