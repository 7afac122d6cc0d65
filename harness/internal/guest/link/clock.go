package link

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Clock sleeps to within microseconds, where Go's own timers round up to about
// a millisecond. It serves one goroutine.
type Clock struct {
	descriptor int
	timer      *os.File
}

// NewClock makes a clock, which the caller must close.
func NewClock() (*Clock, error) {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &Clock{descriptor, os.NewFile(uintptr(descriptor), "timer")}, nil
}

// SleepUntil returns at once if the time has passed.
func (c *Clock) SleepUntil(due time.Time) error {
	wait := time.Until(due)
	if wait <= 0 {
		return nil
	}
	once := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}
	if err := unix.TimerfdSettime(c.descriptor, 0, &once, nil); err != nil {
		return err
	}
	var expirations [8]byte
	_, err := c.timer.Read(expirations[:])
	return err
}

// Close frees the clock.
func (c *Clock) Close() error {
	return c.timer.Close()
}
