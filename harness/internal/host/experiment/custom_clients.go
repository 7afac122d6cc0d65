package experiment

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/protocol"
)

// findClients returns the built-in clients among the names, in the catalogue's order, and then the user's.
func findClients(names []string, request Request, reference Reference) ([]results.Client, error) {
	// An earlier release's custom client may have a name that is now in the catalogue.
	isStoredCustom := func(name string) bool { return request.Clients == "" && reference.Record.Plan.Client(name).Custom }
	clients := slices.DeleteFunc(Catalogue(), func(client results.Client) bool {
		isNamed := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, client.Name) })
		return !isNamed || isStoredCustom(client.Name)
	})
	for _, name := range distinct(names, func(name string) string { return name }) {
		if slices.Contains(ClientNames(), strings.ToLower(name)) && !isStoredCustom(name) {
			continue
		}
		custom, err := customClient(name, request, reference)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(clients, func(other results.Client) bool { return other.Name == custom.Name }) {
			return nil, fmt.Errorf("two clients are named %q: rename one", custom.Name)
		}
		clients = append(clients, custom)
	}
	if i := slices.IndexFunc(clients, results.Client.HasImage); i >= 0 && request.Runtime == results.RuntimeLocal {
		return nil, fmt.Errorf("%s runs in a container, so it does not go with -runtime=local", clients[i].Name)
	}
	return clients, nil
}

// customClient takes a name for a folder, for an image, or for a client that a bundle brings.
func customClient(name string, request Request, reference Reference) (results.Client, error) {
	client := results.Client{
		Class: results.UnknownClass, Summary: "a custom client", Custom: true, Driver: protocol.ChildDriver, Effort: 3,
	}
	folder := Within(request.ClientsDir, name)
	_, noFolder := os.Stat(folder)
	_, noDockerfile := os.Stat(filepath.Join(folder, "Dockerfile"))
	switch {
	case reference.Record.Plan.Client(name).Custom && reference.Bundled:
		client.Name = name
		return client, nil
	case request.Clients == "": // a stored run's names are never paths
		return client, fmt.Errorf("this release has no client %q", name)
	case noDockerfile == nil:
		absolute, err := filepath.Abs(folder)
		if err != nil {
			return client, err
		}
		client.Name, client.Folder = filepath.Base(absolute), absolute
	case noFolder == nil || strings.HasPrefix(name, ".") || filepath.IsAbs(name):
		return client, fmt.Errorf("%s is not a folder with a Dockerfile", name)
	case strings.ContainsAny(name, "/:"):
		client.Image = name
		client.Name, _, _ = strings.Cut(strings.ReplaceAll(path.Base(name), "@", ":"), ":")
	default:
		return client, fmt.Errorf("unknown client %q: choose from %s, "+
			"or name a folder with a Dockerfile, or an image with its tag", name, strings.Join(ClientNames(), ", "))
	}
	if slices.Contains(ClientNames(), client.Name) {
		client.Name = "own-" + client.Name // results are matched by name
	}
	return client, nil
}
