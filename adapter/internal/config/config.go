// Package config holds what the supervising background worker tells the gateway.
package config

import (
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"flightbench/adapter/internal/clientcert"
	"flightbench/adapter/internal/postmaster"
)

// Version must equal the module's AFS_VERSION: the two share private message formats.
const Version = "2.0.0"

// Config is one line of the gateway's standard input. Fields are named after PostgreSQL's settings.
type Config struct {
	Version string `json:"version"`
	// Secret proves to the module that a login comes from the gateway.
	Secret string `json:"secret"`

	URI                   string  `json:"uri"`
	MaxSessions           int     `json:"max_sessions"`
	MemoryLimitMegabytes  int     `json:"memory_limit"`
	TotalSpoolMegabytes   int64   `json:"total_spool_limit"`
	StallTimeout          Seconds `json:"stall_timeout"`
	AuthenticationTimeout Seconds `json:"authentication_timeout"`

	PostmasterPID         int    `json:"postmaster_pid"`
	Port                  uint16 `json:"port"`
	ListenAddresses       string `json:"listen_addresses"`
	UnixSocketDirectories string `json:"unix_socket_directories"`
	SocketDirectory       string `json:"socket_directory"`

	CertFile      string `json:"ssl_cert_file"`
	KeyFile       string `json:"ssl_key_file"`
	MinTLSVersion string `json:"ssl_min_protocol_version"`
	MaxTLSVersion string `json:"ssl_max_protocol_version"`
	clientcert.Files
}

// TotalSpoolLimit is in bytes.
func (c Config) TotalSpoolLimit() int64 {
	if c.TotalSpoolMegabytes < 0 {
		return math.MaxInt64
	}
	return c.TotalSpoolMegabytes << 20
}

// Seconds is a timeout setting. Zero or less means never.
type Seconds int

// Duration is the timeout, or zero for never.
func (s Seconds) Duration() time.Duration {
	return time.Duration(max(s, 0)) * time.Second
}

// Endpoint is where Flight clients connect.
type Endpoint struct {
	Address string
	TLS     bool
}

// ParseURI reads the arrow_flight_sql.uri setting.
func ParseURI(text string) (Endpoint, error) {
	invalid := fmt.Errorf("arrow_flight_sql.uri %q is not valid: write grpc://HOST:PORT or grpc+tls://HOST:PORT", text)
	uri, err := url.Parse(text)
	if err != nil || uri.Hostname() == "" || uri.User != nil || uri.RawQuery != "" || strings.Trim(uri.Path, "/") != "" {
		return Endpoint{}, invalid
	}
	if port, err := strconv.ParseUint(uri.Port(), 10, 16); err != nil || port == 0 {
		return Endpoint{}, invalid
	}
	switch uri.Scheme {
	case "grpc", "grpc+tcp":
		return Endpoint{Address: uri.Host}, nil
	case "grpc+tls":
		return Endpoint{Address: uri.Host, TLS: true}, nil
	}
	return Endpoint{}, invalid
}

// Postgres lists where PostgreSQL was told to listen and the gateway may log in, the best first.
func (c Config) Postgres() []postmaster.Address {
	socketIn := func(directory string) postmaster.Address {
		return postmaster.Address{Path: filepath.Join(directory, ".s.PGSQL."+strconv.Itoa(int(c.Port)))}
	}
	if c.SocketDirectory != "" {
		return []postmaster.Address{socketIn(c.SocketDirectory)}
	}
	v4 := postmaster.Address{TCP: netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), c.Port)}
	v6 := postmaster.Address{TCP: netip.AddrPortFrom(netip.IPv6Loopback(), c.Port)}
	var addresses []postmaster.Address
	for _, host := range splitList(c.ListenAddresses) {
		switch strings.ToLower(host) {
		case "*", "localhost":
			addresses = append(addresses, v4, v6)
		case "0.0.0.0", "127.0.0.1":
			addresses = append(addresses, v4)
		case "::", "::1":
			addresses = append(addresses, v6)
		}
	}
	if directories := splitList(c.UnixSocketDirectories); len(directories) > 0 {
		addresses = append(addresses, socketIn(directories[0]))
	}
	return addresses
}

func splitList(setting string) []string {
	var items []string
	for item := range strings.SplitSeq(setting, ",") {
		item = strings.Trim(item, " \t\"")
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
