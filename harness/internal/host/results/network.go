package results

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// UnixNetwork puts the standard clients on a Unix socket. Flight stays on loopback.
const UnixNetwork = "unix"

const loopbackNetwork = "loopback"

// linkProfiles are those of Raasveldt and Mühleisen's "Don't Hold My Data Hostage".
var linkProfiles = map[string]LinkQuality{
	"lan": {RoundTripSeconds: 0.0003, BitsPerSecond: 1e9},
	"wan": {RoundTripSeconds: 0.025, BitsPerSecond: 100e6},
}

var (
	linkPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(ms|s) ?/ ?(\d+(?:\.\d+)?) ?([kmg])(?:bit(?:/s)?|bps)$`)
	ratePrefix  = map[string]float64{"k": 1e3, "m": 1e6, "g": 1e9}
)

var networkField = newField(
	func(c *Conditions) *string { return &c.Network },
	func(name string) string { return cmp.Or(name, loopbackNetwork) },
	parseNetwork,
)

// Linked reports whether the traffic passes through a simulated link.
func (c Conditions) Linked() bool {
	return c.Network != "" && c.Network != UnixNetwork
}

// ParseLink returns what a link's name asks for.
func ParseLink(name string) (LinkQuality, error) {
	if quality, known := linkProfiles[name]; known {
		return quality, nil
	}
	parts := linkPattern.FindStringSubmatch(strings.ToLower(name))
	if parts == nil {
		return LinkQuality{}, fmt.Errorf("%q is no network: choose loopback, unix, lan or wan, "+
			"or write a round trip and a rate like 5ms/500Mbit", name)
	}
	trip, tripErr := time.ParseDuration(parts[1] + parts[2])
	rate, rateErr := strconv.ParseFloat(parts[3], 64)
	rate *= ratePrefix[parts[4]]
	if tripErr != nil || rateErr != nil || trip > time.Second || rate < 100e3 || rate > 100e9 {
		return LinkQuality{}, fmt.Errorf("%s is out of range: a round trip is up to 1s, "+
			"and a rate from 100kbit to 100Gbit", name)
	}
	return LinkQuality{RoundTripSeconds: trip.Seconds(), BitsPerSecond: rate}, nil
}

// parseNetwork returns a network's name as a case has it. One link has one name, however it was written.
func parseNetwork(text string) (string, error) {
	name := strings.ToLower(text)
	if name == loopbackNetwork {
		return "", nil
	}
	if _, known := linkProfiles[name]; known || name == UnixNetwork {
		return name, nil
	}
	quality, err := ParseLink(text)
	if err != nil {
		return "", err
	}
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 32) }
	return number(quality.RoundTripSeconds*1e3) + "ms/" + number(quality.BitsPerSecond/1e6) + "Mbit", nil
}

// networkRank puts the Unix socket first, then loopback, and then the links by their time for a megabit.
func networkRank(name string) float64 {
	if name == UnixNetwork {
		return -1
	}
	link, err := ParseLink(name)
	if err != nil {
		return 0
	}
	return link.RoundTripSeconds + 1e6/link.BitsPerSecond
}
