package build

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"flightbench/harness/internal/host/docker"
)

const official = "debian:trixie-slim"

// A fakeEngine stands in for Docker, so that no registry is asked.
type fakeEngine struct {
	sync.Mutex
	ids    map[string]string // by image name
	online bool
}

var imageRequest = regexp.MustCompile(`/images/(.+)/(json|tag)$`)

func (e *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.Lock()
	defer e.Unlock()
	var id string
	switch match := imageRequest.FindStringSubmatch(r.URL.Path); {
	case r.FormValue("fromImage") != "" && e.online:
		e.ids[official] = "pulled"
	case r.FormValue("fromImage") != "":
		fmt.Fprint(w, `{"errorDetail": {"message": "no route to the registry"}}`)
		return
	case match != nil && match[2] == "tag":
		e.ids[baseRepository+":"+r.FormValue("tag")] = match[1]
	case match != nil:
		id = e.ids[match[1]]
		if id == "" {
			w.WriteHeader(http.StatusNotFound)
		}
	}
	fmt.Fprintf(w, `{"ApiVersion": "1.45", "Os": "linux", "Arch": %q, "Id": %q}`, runtime.GOARCH, id)
}

func (e *fakeEngine) change(edit func()) {
	e.Lock()
	defer e.Unlock()
	edit()
}

func (e *fakeEngine) builder(t *testing.T) Builder {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	engine, err := docker.ConnectTo(t.Context(), "tcp://"+server.Listener.Addr().String())
	require.NoError(t, err)
	return Builder{Engine: engine, Flavour: Flavour{Postgres: DefaultPostgres}, Log: io.Discard}
}

func TestAFailedBootstrapIsFollowedByAPull(t *testing.T) {
	if !canBootstrap(runtime.GOARCH) && os.Getenv("CI") == "" {
		t.Skip("needs root on Debian")
	}
	bin, script := t.TempDir(), []byte("#!/bin/sh\necho signed by an unknown key; exit 1\n")
	require.NoError(t, Write(bin, []File{{Name: "apt-get", Content: script, Executable: true}}))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	engine := &fakeEngine{ids: map[string]string{}}
	builder := engine.builder(t)

	_, err := builder.base(t.Context())
	require.ErrorContains(t, err, "unknown key")
	require.ErrorContains(t, err, "no route")
	engine.change(func() { engine.online = true })
	image, err := builder.base(t.Context())
	require.NoError(t, err)
	require.Equal(t, "pulled", image.ID)
}

func TestTheChosenBaseIsKeptUntilClean(t *testing.T) {
	engine := &fakeEngine{ids: map[string]string{official: "first"}}
	builder := engine.builder(t)
	chosen := func() string {
		image, err := builder.base(t.Context())
		require.NoError(t, err)
		return image.ID
	}
	require.Equal(t, "first", chosen())
	engine.change(func() { engine.ids[official] = "newer" })
	require.Equal(t, "first", chosen())
	engine.change(func() { delete(engine.ids, baseRepository+":trixie") })
	require.Equal(t, "newer", chosen())
}
