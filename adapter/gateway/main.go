// Command gateway serves Arrow Flight SQL for the PostgreSQL that started it.
//
// It is installed as arrow_flight_sql_gateway and run only by the module's background worker, which
// writes its configuration to standard input and copies standard error to the server log.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"flightbench/adapter/internal/config"
	"flightbench/adapter/internal/server"
	"flightbench/adapter/internal/spool"
	"flightbench/adapter/internal/status"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 {
		fmt.Printf(
			"arrow_flight_sql_gateway %s\nPostgreSQL runs this program; add arrow_flight_sql to shared_preload_libraries.\n",
			config.Version,
		)
		return
	}
	profileOnSignals()
	if err := run(os.Stdin); err != nil {
		log.Fatal("warning: ", err)
	}
}

// run serves until the configuration stream ends, or names another address.
func run(configurations io.Reader) error {
	decoder := json.NewDecoder(configurations)
	var first config.Config
	if err := decoder.Decode(&first); err != nil {
		return fmt.Errorf("could not read the gateway's configuration: %w", err)
	}
	if first.Version != config.Version {
		return fmt.Errorf(
			"the gateway is version %s but the loaded module is %s: install both from one build, and restart PostgreSQL",
			config.Version,
			first.Version,
		)
	}
	spool.RemoveLeftovers()
	flight, err := server.Listen(first)
	if err != nil {
		return err
	}
	if views, err := status.Serve(flight.Sessions()); err != nil {
		log.Printf("warning: the extension's views will not show the gateway: %v", err)
	} else {
		defer func() { _ = views.Close() }()
	}
	defer flight.Stop()

	finished := make(chan error, 2)
	go func() { finished <- flight.Serve() }()
	go func() { finished <- followReloads(decoder, first.URI, flight) }()
	return <-finished
}

func followReloads(decoder *json.Decoder, uri string, flight *server.Server) error {
	for {
		var next config.Config
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("could not read the gateway's configuration: %w", err)
		}
		if next.URI != uri {
			log.Printf("stopped listening on %s, because arrow_flight_sql.uri has changed", uri)
			return nil
		}
		flight.Reload(next)
	}
}
