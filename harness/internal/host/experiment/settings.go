package experiment

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"flightbench/harness/internal/host/results"
)

var settingPattern = regexp.MustCompile(`(?s)^\s*([A-Za-z_][\w.]*)\s*=\s*(.*?)\s*$`)

// ParseSettings reads name=value,name=value. A part with no equals sign goes on with the value before it.
func ParseSettings(text string) ([]results.Setting, error) {
	var settings []results.Setting
	for part := range strings.SplitSeq(text, ",") {
		if match := settingPattern.FindStringSubmatch(part); match != nil {
			settings = append(settings, results.Setting{Name: strings.ToLower(match[1]), Value: match[2]})
		} else if len(settings) > 0 {
			settings[len(settings)-1].Value += "," + part
		} else {
			return nil, errors.New("write settings like work_mem=256MB,huge_pages=on")
		}
	}
	for i, setting := range settings {
		// Quotes belong to postgresql.conf, from which a value may have been copied.
		value := strings.TrimSuffix(setting.Value, ",")
		if len(value) > 1 && value[0] == '\'' && value[len(value)-1] == '\'' {
			settings[i].Value = strings.ReplaceAll(value[1:len(value)-1], "''", "'")
		} else {
			settings[i].Value = value
		}
	}
	return settings, nil
}

// Override returns the settings with each of over in place of any of its name.
func Override(settings, over []results.Setting) []results.Setting {
	settings = slices.Clone(settings)
	for _, setting := range over {
		settings = slices.DeleteFunc(settings, func(other results.Setting) bool { return other.Name == setting.Name })
		settings = append(settings, setting)
	}
	return settings
}

// reserved are the settings by which the clients find the server, with what to use instead.
var reserved = map[string]string{
	"listen_addresses": "-network", "port": "-network", "unix_socket_directories": "-network",
	"arrow_flight_sql.uri": "-tls", "ssl": "-tls",
}

func checkSettings(settings []results.Setting) error {
	for _, setting := range settings {
		if flag := reserved[setting.Name]; flag != "" {
			return fmt.Errorf("-set: %s decides how the clients reach the server, so flightbench sets it: see %s",
				setting.Name, flag)
		}
	}
	return nil
}

// givenBuffers reads the user's shared_buffers. PostgreSQL itself refuses a value that this does not read.
func givenBuffers(server results.Server) (bytes int64, given bool) {
	for _, setting := range server.Settings {
		if setting.Name != "shared_buffers" {
			continue
		}
		bytes, err := units.RAMInBytes(setting.Value)
		bytes = min(bytes, 1<<43) // The cap keeps an absurd size from wrapping around.
		if !strings.HasSuffix(setting.Value, "B") {
			bytes *= 8 * units.KiB // A bare number counts blocks.
		}
		return bytes, err == nil
	}
	return 0, false
}

// Paths are where a runtime has put what a server needs.
type Paths struct {
	Host, Library, FlightURI string
	// Sockets is the value of unix_socket_directories, if the runtime sets it.
	Sockets string
	// Certificate and Key are set if the server is to use TLS.
	Certificate, Key string
}

// ServerArguments returns the settings of a server that the run starts, as arguments of postgres.
// They are the same for every client.
func ServerArguments(p results.Plan, server results.Server, conditions results.Conditions, paths Paths) []string {
	var settings []results.Setting
	set := func(name, value string) { settings = append(settings, results.Setting{Name: name, Value: value}) }
	set("listen_addresses", paths.Host)
	set("shared_preload_libraries", paths.Library)
	set("arrow_flight_sql.uri", paths.FlightURI)
	const stockConnections = 100
	connections := 20 + CPUs(p.ServerResources).Size() + 2*mostConnections(p)
	set("max_connections", fmt.Sprint(max(stockConnections, connections)))
	if conditions.Config != results.StockConfig {
		settings = append(settings, tuning(p)...)
	}
	if paths.Sockets != "" {
		set("unix_socket_directories", paths.Sockets)
	}
	if paths.Key != "" {
		set("ssl", "on")
		set("ssl_cert_file", paths.Certificate)
		set("ssl_key_file", paths.Key)
	}
	if server.Origin == results.FromImage {
		// Apache's adapter keeps a worker for every past login, and does not survive an idle timeout.
		set("arrow_flight_sql.session_timeout", "-1")
		set("max_worker_processes", fmt.Sprint(32+4*mostRoundsOnOneServer(p)*max(mostConnections(p), 1)))
	}
	var arguments []string
	for _, setting := range Override(settings, server.Settings) {
		if setting.Name == "shared_preload_libraries" && !strings.Contains(setting.Value, paths.Library) {
			// The user's libraries come beside the adapter.
			others := slices.DeleteFunc(splitList(setting.Value), func(name string) bool { return name == "arrow_flight_sql" })
			setting.Value = strings.Join(append(others, paths.Library), ",")
		}
		arguments = append(arguments, "-c", setting.Name+"="+setting.Value)
	}
	return arguments
}

// tuning returns the settings that keep the tables in shared buffers, and the server quiet.
func tuning(p results.Plan) []results.Setting {
	tables, _ := largest(p, tableBytes)
	buffers := tables + bufferOverhead
	if slices.ContainsFunc(p.Workloads, func(w results.Workload) bool { return w.PerRow.TableBytes == 0 }) {
		buffers = max(buffers, p.ServerResources.MemoryBytes/4)
	}
	return []results.Setting{
		{Name: "shared_buffers", Value: fmt.Sprintf("%dMB", buffers/units.MiB)},
		// Nothing may start by itself during a sample.
		{Name: "autovacuum", Value: "off"},
		{Name: "checkpoint_timeout", Value: "1d"},
		{Name: "max_wal_size", Value: fmt.Sprintf("%dMB", 4*(tables+units.GiB)/units.MiB)},
		// Every client gets the same plan, in one backend, from the table's first page.
		{Name: "jit", Value: "off"},
		{Name: "max_parallel_workers_per_gather", Value: "0"},
		{Name: "synchronize_seqscans", Value: "off"},
	}
}

// mostRoundsOnOneServer leaves out added rounds, which get a fresh server and must find the same settings.
func mostRoundsOnOneServer(p results.Plan) (most int) {
	for _, cases := range Datasets(p) {
		rounds := 0
		for _, c := range cases {
			rounds += p.RoundsOf(c) - c.AddedRounds
		}
		most = max(most, rounds)
	}
	return most
}
