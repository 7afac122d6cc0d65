package verdict

import (
	"slices"
	"strings"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
)

// sameMachine goes by description and calibration, because a record holds no name of its machine.
func sameMachine(reference, measured Result) bool {
	if reference.Run == nil || measured.Run == nil {
		return false
	}
	sameHost := func(a, b results.Host) bool {
		return sameHardware(a.Machine, b.Machine) && sameCalibration(a.Calibration, b.Calibration)
	}
	return slices.EqualFunc(hosts(reference.Run.Environment), hosts(measured.Run.Environment), sameHost) &&
		experiment.SizesOf(reference.Run.Record) == experiment.SizesOf(measured.Run.Record)
}

// hosts returns the clients' machine, and the server's if that was another.
func hosts(environment results.Environment) []results.Host {
	all := []results.Host{{Machine: environment.Machine, Calibration: environment.Calibration}}
	if environment.ServerHost != nil {
		all = append(all, *environment.ServerHost)
	}
	return all
}

func sameHardware(a, b results.Machine) bool {
	return a.CPUModel == b.CPUModel && a.Architecture == b.Architecture &&
		a.CPUs == b.CPUs && a.Cores == b.Cores && a.SameMemory(b)
}

func sameCalibration(a, b results.Calibration) bool {
	return !clearlyDifferent(a.SharedTouchSeconds, b.SharedTouchSeconds) &&
		!clearlyDifferent(a.PrivateTouchSeconds, b.PrivateTouchSeconds) &&
		!clearlyDifferent(a.CopyBytesPerSecond, b.CopyBytesPerSecond) &&
		!clearlyDifferent(a.RoundTripSeconds, b.RoundTripSeconds)
}

// clearlyDifferent compares two figures of a calibration. Zero means that the figure was not measured.
func clearlyDifferent(a, b float64) bool {
	const noise = 1.5 // Two calibrations of one machine seldom differ by a quarter.
	return min(a, b) > 0 && max(a, b) > noise*min(a, b)
}

// sameAdapters compares servers that have the same name, because only their cases are matched.
func sameAdapters(reference, measured Result) bool {
	// A run that names no adapter had none, but such a table may have had any.
	unstated := func(r Result) bool { return r.Run == nil && r.Source.Environment.Adapter.Name == "" }
	if unstated(reference) || unstated(measured) {
		return false
	}
	a, b := reference.Record(), measured.Record()
	if len(a.Plan.Servers) < 2 {
		return sameAdapter(a.Environment, b.Environment)
	}
	return !slices.ContainsFunc(a.Plan.Servers, func(server results.Server) bool {
		return !sameAdapter(a.EnvironmentOf(server.Name), b.EnvironmentOf(server.Name))
	})
}

func sameAdapter(a, b results.Environment) bool {
	switch name := a.Adapter.Name; {
	case !strings.EqualFold(name, b.Adapter.Name):
		return false
	case name == results.UnknownAdapter || a.Adapter.Source != b.Adapter.Source:
		return serverImage(a).Same(serverImage(b))
	}
	// What follows a space only describes a version, as in "0.1.0 pre-release".
	versionA, _, _ := strings.Cut(a.Adapter.Version, " ")
	versionB, _, _ := strings.Cut(b.Adapter.Version, " ")
	return strings.EqualFold(versionA, versionB) || versionA == "" || versionB == ""
}

func serverImage(environment results.Environment) results.Image {
	for _, image := range environment.Images {
		if image.Role == results.RoleServer {
			return image
		}
	}
	return results.Image{}
}
