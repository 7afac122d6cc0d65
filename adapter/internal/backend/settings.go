package backend

import (
	"math"
	"strconv"
	"time"
)

// Settings are those that PostgreSQL reports whenever they change.
type Settings struct {
	ServerVersion           string
	HotStandby              bool
	SessionTimeout          time.Duration // zero for never
	SpoolLimit              int64         // in bytes
	Compression             string
	ScanWorkers, Partitions int
	// Backslashes is set where standard_conforming_strings is off.
	Backslashes bool
	// OptionSerial numbers the last change of a session option that has not been rolled back.
	OptionSerial int
	Identity     Identity
}

// Identity is whose privileges a session has.
type Identity struct {
	SessionUser, Role string
}

// update takes a ParameterStatus. Unlike SHOW, that gives a number in its setting's base unit.
func (s *Settings) update(name, value string) {
	number, _ := strconv.ParseInt(value, 10, 64)
	switch name {
	case "server_version":
		s.ServerVersion = value
	case "in_hot_standby":
		s.HotStandby = value == "on"
	case "session_authorization":
		s.Identity.SessionUser = value
	case "role":
		s.Identity.Role = value
	case "arrow_flight_sql.option_serial":
		s.OptionSerial = int(number)
	case "arrow_flight_sql.session_timeout":
		s.SessionTimeout = time.Duration(max(number, 0)) * time.Second
	case "arrow_flight_sql.spool_limit":
		s.SpoolLimit = number << 10
		if number < 0 {
			s.SpoolLimit = math.MaxInt64
		}
	case "arrow_flight_sql.compression":
		s.Compression = value
	case "arrow_flight_sql.scan_workers":
		s.ScanWorkers = int(number)
	case "arrow_flight_sql.partitions":
		s.Partitions = int(number)
	case "standard_conforming_strings":
		s.Backslashes = value == "off"
	}
}
