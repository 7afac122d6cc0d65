package verdict

import "flightbench/harness/internal/host/results"

const (
	// Two measurements of a price on one machine seldom differ by more than samePrice.
	samePrice = 1.25
	// A result is copied into a message, into and out of the socket, and into the client's memory.
	copiesOfResult = 4
	// Flight makes two calls, and each goes through a gateway.
	roundTripsOfQuery = 4
)

// priceMatters reports whether a price that differs between the two machines
// could move a client's time by more than half the tolerance.
func (v *Verdict) priceMatters(price Exemption, contest *Contest, client string) bool {
	if v.Reference.Run == nil || v.Measured.Run == nil {
		return false
	}
	matters := func(a, b results.Calibration) bool {
		share := max(contest.reference.share(price, a, client), contest.measured.share(price, b, client))
		return priceGap(price, a, b)*share > v.Tolerance/2
	}
	a, b := v.Reference.Run.Environment, v.Measured.Run.Environment
	return matters(a.Calibration, b.Calibration) || matters(serverHost(a).Calibration, serverHost(b).Calibration)
}

// serverHost returns the server's machine, which is the clients' unless they ran apart.
func serverHost(environment results.Environment) results.Host {
	if environment.ServerHost != nil {
		return *environment.ServerHost
	}
	return results.Host{Machine: environment.Machine, Calibration: environment.Calibration}
}

func priceGap(price Exemption, a, b results.Calibration) float64 {
	switch price {
	case OtherFaults:
		return max(gapBetween(a.SharedTouchSeconds, b.SharedTouchSeconds), gapBetween(a.PrivateTouchSeconds, b.PrivateTouchSeconds))
	case OtherBandwidth:
		return gapBetween(a.CopyBytesPerSecond, b.CopyBytesPerSecond)
	}
	return gapBetween(a.RoundTripSeconds, b.RoundTripSeconds)
}

// gapBetween returns the part of the higher price that the lower one saves. If
// either is unknown, that may be all of it.
func gapBetween(a, b float64) float64 {
	low, high := min(a, b), max(a, b)
	switch {
	case low <= 0:
		return 1
	case high <= samePrice*low:
		return 0
	}
	return 1 - low/high
}

// share estimates how much of a client's time goes on a price. It is 0 if that cannot be told.
func (s side) share(price Exemption, machine results.Calibration, client string) float64 {
	seconds := s.Time(client, s.query).Median
	var spent float64
	switch {
	case price == OtherFaults:
		if s.query == results.NewConnection {
			spent = seconds - s.Time(client, results.ReusedConnection).Median
		}
	case price == OtherRoundTrip:
		spent = roundTripsOfQuery * machine.RoundTripSeconds
	case s.Observed.Result != nil && machine.CopyBytesPerSecond > 0:
		spent = copiesOfResult * float64(s.Observed.Result.Bytes) / machine.CopyBytesPerSecond
	}
	return min(spent/seconds, 1)
}
