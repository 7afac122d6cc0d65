package build

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"flightbench/harness/internal/host/docker"
)

func TestAContextIsAFoldersVisibleFiles(t *testing.T) {
	folder := filepath.Join(t.TempDir(), ".client")
	visible := []File{{".env", []byte("a"), false}, {"bin/run", []byte("b"), true}}
	if err := Write(folder, append(visible, File{Name: ".git/HEAD"}, File{Name: "bin/.cache/x"})); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"linked": ".env", "dangling": "nothing", "loop": "."} {
		if err := os.Symlink(target, filepath.Join(folder, link)); err != nil {
			t.Fatal(err)
		}
	}
	got, err := readContext(folder)
	if err != nil || !reflect.DeepEqual(got, append(visible, File{"linked", []byte("a"), false})) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABuildForAnotherArchitectureIsRefusedEachTime(t *testing.T) {
	files := []File{{Name: "Dockerfile", Content: []byte("FROM arm64v8/python")}}
	var builds atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/build") {
			builds.Add(1)
		} else if strings.Contains(r.URL.Path, "/images/") && builds.Load() == 0 {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, `{"ApiVersion": "1.45", "Os": "linux", "Arch": "amd64",
			"Architecture": "arm64", "Config": {"Labels": {"flightbench.inputs": "`+Digest(files)+`"}}}`)
	}))
	defer server.Close()
	t.Setenv("DOCKER_TLS_VERIFY", "")
	engine, err := docker.ConnectTo(t.Context(), "tcp://"+server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	builder := Builder{Engine: engine, Log: io.Discard}
	for _, when := range []string{"just built", "built before"} {
		_, err := builder.buildNamed(t.Context(), "theirs", files)
		if err == nil || !strings.Contains(err.Error(), "is for arm64") ||
			builds.Load() != 1 {
			t.Errorf("%s: got %v after %d builds", when, err, builds.Load())
		}
	}
}
