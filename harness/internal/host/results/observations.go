package results

import "slices"

// Observations are what the servers revealed while the plan was carried out.
type Observations struct {
	Servers []ObservedServer `json:"servers,omitempty"`
	Cases   []ObservedCase   `json:"cases,omitempty"`
}

// An ObservedServer is what a server of the plan turned out to be.
type ObservedServer struct {
	Name     string  `json:"name"`
	Postgres string  `json:"postgres"`
	Adapter  Adapter `json:"adapter"`
	// Resources were read back from inside.
	Resources Resources `json:"limits"`
}

// An ObservedCase is a case as one server loaded it.
type ObservedCase struct {
	CaseID
	// Failure says why the query could not be measured on this server. The case then gets no more samples.
	Failure string `json:"failure,omitempty"`
	// Result is nil in a run of format 1, and if the query failed before its first sample.
	Result  *Size  `json:"result,omitempty"`
	Skipped []Skip `json:"skipped,omitempty"`
	// Notes say, a sentence each, what was not checked or not done.
	Notes []string `json:"notes,omitempty"`
	// Plan is the query's EXPLAIN, without costs. It is empty for an insert, and in runs of earlier releases.
	Plan string `json:"plan,omitempty"`
	// Settings are those not at their default in a session like the measured ones.
	// FlightSettings are those that have another value in a Flight session.
	Settings       []Setting `json:"settings,omitempty"`
	FlightSettings []Setting `json:"flight_settings,omitempty"`
	Link           *Link     `json:"link,omitempty"`
}

// Size is that of a result, or of the rows to insert. Bytes are those of its Arrow buffers.
type Size struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// A Link is a simulated network, as it was asked for and as a client measured it.
type Link struct {
	Asked    LinkQuality `json:"asked"`
	Measured LinkQuality `json:"measured"`
	// RelaySharesCPUs means that the relay had no CPU of its own.
	RelaySharesCPUs bool `json:"shared_cpus,omitempty"`
}

// LinkQuality is a round trip, and the rate in each direction.
type LinkQuality struct {
	RoundTripSeconds float64 `json:"round_trip_seconds"`
	BitsPerSecond    float64 `json:"bits_per_second"`
}

// Server returns what is known of a server, and whether it was reached.
func (o Observations) Server(name string) (ObservedServer, bool) {
	if i := slices.IndexFunc(o.Servers, func(s ObservedServer) bool { return s.Name == name }); i >= 0 {
		return o.Servers[i], true
	}
	return ObservedServer{Name: name}, false
}

// ByCase indexes the observed cases.
func (o Observations) ByCase() map[CaseID]ObservedCase {
	index := map[CaseID]ObservedCase{}
	for _, c := range o.Cases {
		index[c.CaseID] = c
	}
	return index
}

// Serving returns those of a case's clients that the server did not rule out.
func (o ObservedCase) Serving(c Case) []string {
	if o.Failure != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Clients), func(client string) bool {
		return slices.ContainsFunc(o.Skipped, func(skip Skip) bool { return skip.Client == client })
	})
}

// Skips lists every client that was left out, by the plan or by a server.
func (r Record) Skips() []Skip {
	skips := slices.Clone(r.Plan.Skipped)
	for _, c := range r.Observed.Cases {
		skips = append(skips, c.Skipped...)
	}
	return skips
}

// SampleCount is the number of samples in the finished run, as far as is known.
func (r Run) SampleCount() int {
	observed, count := r.Observed.ByCase(), 0
	for _, sample := range r.Samples {
		if observed[sample.Case()].Failure != "" {
			count++ // The sample was taken before its case failed.
		}
	}
	for _, c := range r.Plan.Cases {
		for _, server := range r.Plan.Servers {
			count += r.Plan.RoundsOf(c) * len(observed[c.On(server.Name)].Serving(c))
		}
	}
	return count
}

// EnvironmentOf returns the environment with one server's facts in place of the first server's.
func (r Record) EnvironmentOf(server string) Environment {
	env := r.Environment
	if len(r.Plan.Servers) < 2 {
		return env
	}
	observed, _ := r.Observed.Server(server)
	env.Postgres = Postgres{Version: observed.Postgres}
	env.Adapter, env.ServerResources = observed.Adapter, observed.Resources
	ofAnotherServer := func(image Image) bool { return image.Role == RoleServer && image.For != server }
	env.Images = slices.DeleteFunc(slices.Clone(env.Images), ofAnotherServer)
	return env
}
