package backend

import (
	"math"
	"strconv"
	"time"
)

// Settings are those that PostgreSQL reports whenever they change.
type Settings struct {
	ServerVersion  string
	HotStandby     bool
	SessionTimeout time.Duration // zero for never
	// These three are in bytes.
	SpoolLimit, TempFileLimit, LogTempFiles int64
	Compression                             string
	ScanWorkers, Partitions                 int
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
		s.SpoolLimit = kilobytes(number)
	case "temp_file_limit":
		s.TempFileLimit = kilobytes(number)
	case "log_temp_files":
		s.LogTempFiles = kilobytes(number)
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

// kilobytes takes -1 for a size that is never reached.
func kilobytes(setting int64) int64 {
	if setting < 0 {
		return math.MaxInt64
	}
	return setting << 10
}
