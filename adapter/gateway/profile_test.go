package main

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func exists(name string) func() bool {
	return func() bool {
		_, err := os.Stat(name)
		return err == nil
	}
}

func TestAStraySignalDoesNotSpoilTheNextProfile(t *testing.T) {
	const timeout, quiet, tick = time.Minute, 500 * time.Millisecond, 10 * time.Millisecond
	t.Chdir(t.TempDir())
	delivered := make(chan os.Signal, 1)
	signal.Notify(delivered, syscall.SIGUSR1, syscall.SIGUSR2)
	send := func(sent syscall.Signal) {
		require.NoError(t, syscall.Kill(os.Getpid(), sent))
		<-delivered
	}
	profileOnSignals()

	send(syscall.SIGUSR2)
	send(syscall.SIGUSR1)
	require.Eventually(t, exists(profileFile+".part"), timeout, tick)
	send(syscall.SIGUSR1)
	require.Never(t, exists(profileFile), quiet, tick, "the profile ended before its SIGUSR2")
	send(syscall.SIGUSR2)
	require.Eventually(t, exists(profileFile), timeout, tick)
	require.Never(t, exists(profileFile+".part"), quiet, tick, "another profile began")
}
