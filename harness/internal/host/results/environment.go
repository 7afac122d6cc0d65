package results

import "fmt"

// An Environment is where and with what a run was measured. It holds no host
// name, user name or password. An empty field was not known.
type Environment struct {
	Machine     Machine     `json:"machine"`
	Calibration Calibration `json:"character,omitzero"`
	// Docker is nil for the local runtime.
	Docker *Engine `json:"docker,omitempty"`
	// ServerHost is set if the servers had another machine than the clients.
	ServerHost *Host `json:"server_host,omitempty"`

	// ServerResources and ClientResources were read back from inside each side.
	ServerResources Resources `json:"server_limits"`
	ClientResources Resources `json:"client_limits"`
	ServerPlacement Placement `json:"server_placement,omitzero"`
	ClientPlacement Placement `json:"client_placement,omitzero"`
	// CPUsOverlap is set when server and client have a logical CPU in common.
	CPUsOverlap bool `json:"shared_cpus,omitempty"`
	// SharedCores is set when they run on SMT siblings of one physical core.
	SharedCores bool `json:"shared_cores,omitempty"`
	// NotIsolated says, a sentence each, which isolation the run went without.
	NotIsolated []string `json:"not_isolated,omitempty"`

	Images []Image `json:"images,omitempty"`
	// Postgres, Adapter and ServerResources are those of the plan's first server.
	Postgres Postgres `json:"postgres"`
	Adapter  Adapter  `json:"adapter"`
	Build    Build    `json:"build"`
	// Protocol is the version that the clients' programs spoke.
	Protocol int `json:"protocol,omitempty"`
}

// PostgresPackage returns the version of PostgreSQL's Debian package in a server's image. It is empty if
// the run has no image for a server of that name, or if the image has another major version.
func (e Environment) PostgresPackage(server Server) string {
	for _, image := range e.Images {
		for _, found := range image.Packages {
			if image.Role == RoleServer && image.For == server.Name && found.Name == fmt.Sprint("postgresql-", server.Postgres) {
				return found.Version
			}
		}
	}
	return ""
}

// A Host is a machine with its engine.
type Host struct {
	Machine     Machine     `json:"machine"`
	Calibration Calibration `json:"character,omitzero"`
	Docker      Engine      `json:"docker"`
}

// The roles of a run's images.
const (
	RoleServer = "server"
	RoleClient = "client"
)

// An Image is one of the images that a run used.
type Image struct {
	Role string `json:"role"`
	// For names the server, if it has a name, or a custom client.
	For  string `json:"for,omitempty"`
	Name string `json:"name"`
	ID   string `json:"id"`
	// Content is a digest of its files and of how it starts, which unlike the id is the same on every engine.
	Content string `json:"content,omitempty"`
	// Packages are its Debian packages, sorted by name.
	Packages []Component `json:"packages,omitempty"`
}

// Same reports whether two images are known to hold the same bits.
func (i Image) Same(other Image) bool {
	return i.ID != "" && i.ID == other.ID || i.Content != "" && i.Content == other.Content
}

// A Component is a package or a module at one version.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Postgres describes the measured server.
type Postgres struct {
	Version string `json:"version"`
	// Settings are those that differ from the defaults, sorted by name.
	Settings []Setting `json:"settings,omitempty"`
}

// A Setting is one PostgreSQL parameter.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// These are the Adapter.Name of this project's adapter, and of an adapter that nobody has named.
const (
	BuiltinAdapter = "flightbench"
	UnknownAdapter = "unknown"
)

// An Adapter is the Flight SQL implementation that was measured.
type Adapter struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Source is a digest of the sources, if flightbench built the adapter.
	Source string `json:"source,omitempty"`
}

// A Build identifies the sources of the harness and its clients.
type Build struct {
	Version   string `json:"version"`
	GoVersion string `json:"go_version"`
	// GoSettings are those that shape the code, such as "GOAMD64=v1".
	GoSettings []string `json:"go_settings,omitempty"`
	// Modules are linked into the clients or the gateway, sorted by name.
	Modules []Component `json:"modules,omitempty"`
	Commit  string      `json:"commit,omitempty"`
	Dirty   bool        `json:"dirty"`
}
