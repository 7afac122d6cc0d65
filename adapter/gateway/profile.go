package main

import (
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

// profileFile is in the gateway's working directory, which is PostgreSQL's data directory.
const profileFile = "arrow_flight_sql_gateway.pprof"

// profileOnSignals records, in the background, a CPU profile from each SIGUSR1 to the next SIGUSR2.
func profileOnSignals() {
	// One channel keeps the signals in order, so that a stray one cannot be taken for a later one.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for {
			skipTo(syscall.SIGUSR1, signals)
			if err := profile(signals); err != nil {
				log.Printf("warning: could not record a CPU profile: %v", err)
			}
		}
	}()
}

func skipTo(wanted os.Signal, signals <-chan os.Signal) {
	for received := range signals {
		if received == wanted {
			return
		}
	}
}

// profile records until SIGUSR2, and gives the file its name only once it is whole.
func profile(signals <-chan os.Signal) error {
	file, err := os.OpenFile(profileFile+".part", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return errors.Join(err, file.Close())
	}
	skipTo(syscall.SIGUSR2, signals)
	pprof.StopCPUProfile()
	return errors.Join(file.Close(), os.Rename(file.Name(), profileFile))
}
