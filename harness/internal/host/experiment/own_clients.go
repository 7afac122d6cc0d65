package experiment

import (
	"errors"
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
	clients := slices.DeleteFunc(Catalogue(), func(client results.Client) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, client.Name) })
	})
	for _, name := range distinct(names, func(name string) string { return name }) {
		if slices.Contains(ClientNames(), strings.ToLower(name)) {
			continue
		}
		own, err := ownClient(name, request, reference)
		if err != nil {
			return nil, err
		}
		if request.Runtime == results.RuntimeLocal {
			return nil, errors.New("a client of your own runs in a container, so it does not go with -runtime=local")
		}
		if slices.ContainsFunc(clients, func(other results.Client) bool { return other.Name == own.Name }) {
			return nil, fmt.Errorf("two clients are named %q: rename one", own.Name)
		}
		clients = append(clients, own)
	}
	return clients, nil
}

// ownClient takes a name for a folder, for an image, or for a client that a bundle brings.
func ownClient(name string, request Request, reference Reference) (results.Client, error) {
	client := results.Client{Class: results.UnknownClass, Custom: true, Driver: protocol.CustomDriver, Summary: "a client of the user's own", Effort: 3}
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
		return client, fmt.Errorf("unknown client %q: choose from %s, or name a folder with a Dockerfile, or an image with its tag", name, strings.Join(ClientNames(), ", "))
	}
	if slices.Contains(ClientNames(), client.Name) {
		client.Name = "own-" + client.Name // results are matched by name
	}
	return client, nil
}
