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

// profileOnSignals records a CPU profile from each SIGUSR1 to the next SIGUSR2.
func profileOnSignals() {
	start, stop := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(start, syscall.SIGUSR1)
	signal.Notify(stop, syscall.SIGUSR2)
	for range start {
		if err := profileUntil(stop); err != nil {
			log.Printf("warning: could not record a CPU profile: %v", err)
		}
	}
}

// profileUntil gives the file its name only once it is whole.
func profileUntil(stop <-chan os.Signal) error {
	file, err := os.OpenFile(profileFile+".part", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return errors.Join(err, file.Close())
	}
	<-stop
	pprof.StopCPUProfile()
	return errors.Join(file.Close(), os.Rename(file.Name(), profileFile))
}
