package probe

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"flightbench/harness/internal/host/results"
)

const (
	touchedBytes = 16 << 20
	// copiedBytes, twice over, is more than the cache that one core can use.
	copiedBytes = 64 << 20
	// pageBytes is the unit of a first touch, whatever the kernel's pages are.
	pageBytes = 4096
	// Each cost is the median of at least leastTrials, over at least trialTime.
	leastTrials = 5
	trialTime   = 200 * time.Millisecond
)

// Calibrate measures the machine's costs that make up a query's time. Memory is measured
// on the client's CPU, and the round trip runs between the two CPUs.
func Calibrate(serverCPU, clientCPU int) (results.Calibration, error) {
	if err := pinThread(clientCPU); err != nil {
		return results.Calibration{}, err
	}
	shared, sharedErr := sharedTouch()
	private, privateErr := privateTouch()
	roundTrip, roundTripErr := loopbackRoundTrip(serverCPU)
	return results.Calibration{
		SharedTouchSeconds:  shared / (touchedBytes / pageBytes),
		PrivateTouchSeconds: private / (touchedBytes / pageBytes),
		CopyBytesPerSecond:  copiedBytes / memoryCopy(),
		RoundTripSeconds:    roundTrip,
	}, errors.Join(sharedErr, privateErr, roundTripErr)
}

func pinThread(cpu int) error {
	runtime.LockOSThread()
	var only unix.CPUSet
	only.Set(cpu)
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("move to CPU %d: %w", cpu, err)
	}
	return nil
}

// medianSeconds times work again and again. prepare runs before it, off the clock.
func medianSeconds(prepare, work func()) float64 {
	var trials []time.Duration
	for began := time.Now(); len(trials) < leastTrials || time.Since(began) < trialTime; {
		prepare()
		start := time.Now()
		work()
		trials = append(trials, time.Since(start))
	}
	slices.Sort(trials)
	return trials[len(trials)/2].Seconds()
}

// firstTouch maps memory, and times touching it after the process's page tables have been emptied.
func firstTouch(sharing int, touch func(memory []byte)) (seconds float64, err error) {
	memory, err := unix.Mmap(-1, 0, touchedBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|sharing)
	if err != nil {
		return 0, fmt.Errorf("map memory: %w", err)
	}
	writePages(memory)
	unmapPages := func() { err = errors.Join(err, unix.Madvise(memory, unix.MADV_DONTNEED)) }
	seconds = medianSeconds(unmapPages, func() { touch(memory) })
	return seconds, errors.Join(err, unix.Munmap(memory))
}

func writePages(memory []byte) {
	for i := 0; i < len(memory); i += pageBytes {
		memory[i] = 1
	}
}

// sharedTouch reads pages that exist already, as a new backend reads shared buffers.
func sharedTouch() (float64, error) {
	return firstTouch(unix.MAP_SHARED, func(memory []byte) {
		var sum byte
		for i := 0; i < len(memory); i += pageBytes {
			sum += memory[i]
		}
		runtime.KeepAlive(sum)
	})
}

// privateTouch writes new pages, as a client that takes a result does.
func privateTouch() (float64, error) {
	return firstTouch(unix.MAP_PRIVATE, writePages)
}

func memoryCopy() float64 {
	from, to := make([]byte, copiedBytes), make([]byte, copiedBytes)
	writePages(from)
	writePages(to)
	return medianSeconds(func() {}, func() { copy(to, from) })
}

// loopbackRoundTrip sends one byte over TCP and waits for it to come back.
func loopbackRoundTrip(serverCPU int) (seconds float64, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	near, err := blocking(net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)))
	if err != nil {
		return 0, err
	}
	far, err := blocking(listener.AcceptTCP())
	if err != nil {
		return 0, errors.Join(err, near.Close())
	}
	echoed := make(chan error, 1)
	go func() {
		err := pinThread(serverCPU)
		if err == nil {
			// Wrapped, so that the copy is a read and a write and not a splice.
			_, err = io.Copy(struct{ io.Writer }{far}, struct{ io.Reader }{far})
		}
		echoed <- errors.Join(err, far.Close())
	}()
	message := []byte{0}
	seconds = medianSeconds(func() {}, func() {
		if err == nil {
			_, err = near.Write(message)
		}
		if err == nil {
			_, err = near.Read(message)
		}
	})
	return seconds, errors.Join(err, near.Close(), <-echoed)
}

// blocking takes a connection from Go's scheduler, so that the kernel itself wakes its reader.
func blocking(conn *net.TCPConn, err error) (*os.File, error) {
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	file, err := conn.File()
	if err != nil {
		return nil, err
	}
	return file, unix.SetNonblock(int(file.Fd()), false)
}
