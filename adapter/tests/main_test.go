//go:build integration && linux

// Package tests drives the adapter as its users do: real clients against a real PostgreSQL.
//
// It starts throwaway clusters from the initdb on PATH, with the installed library. Two variables
// change that: ARROW_FLIGHT_SQL_TEST_LIBRARY names another build of the library, and
// ARROW_FLIGHT_SQL_TEST_PRELOAD is the server's LD_PRELOAD, for a sanitizer's runtime.
package tests

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"
)

var library = cmp.Or(os.Getenv("ARROW_FLIGHT_SQL_TEST_LIBRARY"), "arrow_flight_sql")

// raceDetector is set if the gateway was built with it.
var raceDetector = os.Getenv("ARROW_FLIGHT_SQL_TEST_RACE") != ""

// shared serves every test that neither reconfigures nor harms its server.
var shared *cluster

func TestMain(m *testing.M) {
	// The tests mostly wait for servers, so more of them run at once than there are CPUs.
	_ = flag.Set("test.parallel", "6")
	if err := runWithCluster(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithCluster(m *testing.M) (err error) {
	pristine, err = initPristine()
	defer pristine.destroy()
	if err != nil {
		return err
	}
	if shared, err = initCluster(); err != nil {
		return err
	}
	defer shared.destroy()
	if err := shared.start("shared_buffers = 128MB", "max_connections = 200"); err != nil {
		return err
	}
	if err := shared.awaitFlight(); err != nil {
		return err
	}
	m.Run()
	return shared.stopCleanly()
}

// waitLimit bounds every wait for a condition. Only a failing test waits this long.
const waitLimit = time.Minute

func poll(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(waitLimit, condition) {
		t.Fatalf("gave up waiting until %s", what)
	}
}
