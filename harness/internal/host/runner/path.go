package runner

import (
	"context"
	"errors"
	"net/url"

	"flightbench/harness/internal/host/experiment"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// A path is how a case's clients reach the server and the sender.
type path struct {
	server protocol.Server
	sender string
	// relay is zero without a link. Its gauge counts bytes.
	relay metered
}

// connect lays the case's path. A link is started, and measured from the clients' side.
func (s *station) connect(ctx context.Context, c results.Case) (path, *results.Link, error) {
	direct := path{server: s.address(), sender: s.site.Reach(s.sender.address)}
	if c.Network == results.UnixNetwork {
		direct.server.Socket = s.site.Address().Socket
	}
	if !c.Linked() {
		return direct, nil, nil
	}
	asked, err := experiment.LinkQuality(c.Network)
	if err != nil {
		return path{}, nil, err
	}
	relay, linked, err := s.route(direct, protocol.LinkQuality(asked))
	if err != nil {
		return path{}, nil, err
	}
	p := s.plan
	cpus := results.Resources{CPUs: p.LinkCPUs}
	if linked.relay.watcher, err = s.startHelper(ctx, "link", cpus, protocol.Job{Relay: &relay}, ""); err != nil {
		return path{}, nil, err
	}
	answer, _, err := s.ask(ctx, s.site, "measuring the link", protocol.Job{MeasureLink: &protocol.MeasureLink{Echo: relay.Echo, Expected: relay.LinkQuality}}, Files{})
	if err != nil {
		return path{}, nil, err
	}
	shared := !experiment.CPUs(cpus).Intersection(experiment.CPUs(p.ClientResources)).IsEmpty()
	return linked, &results.Link{Asked: asked, Measured: results.LinkQuality(*answer.Link), RelaySharesCPUs: shared}, nil
}

// route gives each address of a path a counterpart on the near side of a relay.
func (s *station) route(direct path, quality protocol.LinkQuality) (relay protocol.Relay, linked path, err error) {
	free := func() string {
		address, failure := s.site.FreeAddress()
		err = errors.Join(err, failure)
		return address
	}
	relay = protocol.Relay{LinkQuality: quality, Echo: free(), Counter: free()}
	through := func(target string) string {
		route := protocol.Route{Listen: free(), Target: target}
		relay.Routes = append(relay.Routes, route)
		return route.Listen
	}
	throughURL := func(target string) string {
		address, failure := url.Parse(target)
		if failure != nil {
			err = errors.Join(err, errors.New("the server's address is no URL"))
			return ""
		}
		address.Host = through(address.Host)
		return address.String()
	}
	linked.server = protocol.Server{URL: throughURL(direct.server.URL), Flight: throughURL(direct.server.Flight)}
	if direct.sender != "" {
		linked.sender = through(direct.sender)
	}
	linked.relay.gauge = relay.Counter
	return relay, linked, err
}
