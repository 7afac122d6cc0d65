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
	// relay and link are zero unless there is a simulated link. The relay's counter counts bytes.
	relay meteredProcess
	link  protocol.MeasureLink
}

// connect sets up the case's path, and starts the relay if the case has a link.
func (s *serverRunner) connect(ctx context.Context, c results.Case) error {
	s.path = path{server: s.address(), sender: s.testbed.Reach(s.sender.address)}
	if c.Network == results.UnixNetwork {
		s.path.server.Socket = s.testbed.Address().Socket
	}
	if !c.Linked() {
		return nil
	}
	asked, err := results.ParseLink(c.Network)
	if err != nil {
		return err
	}
	relay, linked, err := s.route(s.path, protocol.LinkQuality(asked))
	if err != nil {
		return err
	}
	s.path = linked
	spec := HelperSpec{Role: "link", Resources: results.Resources{CPUs: s.plan.LinkCPUs}}
	return s.startHelper(ctx, &s.path.relay, spec, protocol.Job{Relay: &relay})
}

// disconnect stops the relay, so that it takes no CPU time from later cases.
func (s *serverRunner) disconnect() error {
	stop := s.path.relay.stop
	s.path = path{}
	if stop == nil {
		return nil
	}
	return stop()
}

// measureLink measures the path's link from the clients' side.
func (s *serverRunner) measureLink(ctx context.Context) (*results.Link, error) {
	answer, _, err := s.ask(ctx, s.testbed, "measuring the link", protocol.Job{MeasureLink: &s.path.link}, Files{})
	if err != nil {
		return nil, err
	}
	relayCPUs := experiment.CPUs(results.Resources{CPUs: s.plan.LinkCPUs})
	return &results.Link{
		Asked:           results.LinkQuality(s.path.link.Expected),
		Measured:        results.LinkQuality(*answer.Link),
		RelaySharesCPUs: !relayCPUs.Intersection(experiment.CPUs(s.plan.ClientResources)).IsEmpty(),
	}, nil
}

// route gives each address of a path a counterpart on the near side of a relay.
func (s *serverRunner) route(direct path, quality protocol.LinkQuality) (protocol.Relay, path, error) {
	var linked path
	var err error
	free := func() string {
		address, failure := s.testbed.FreeAddress()
		err = errors.Join(err, failure)
		return address
	}
	relay := protocol.Relay{LinkQuality: quality, Echo: free(), Counter: free()}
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
	linked.relay.counter = relay.Counter
	linked.link = protocol.MeasureLink{Echo: relay.Echo, Expected: quality}
	return relay, linked, err
}
