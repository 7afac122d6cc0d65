package docker

import (
	"archive/tar"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// scripted connects to an engine that gives fixed answers, by the path after the API's version.
func scripted(t *testing.T, answers map[string]string) *Engine {
	answers["/version"] = `{"Version": "26.1.5", "ApiVersion": "1.45", "Os": "linux", "Arch": "amd64"}`
	answers["/info"] = `{"Warnings": ["WARNING: No swap limit support"]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, answers[regexp.MustCompile(`^/v[\d.]+`).ReplaceAllString(r.URL.Path, "")])
	}))
	t.Cleanup(server.Close)
	engine, err := ConnectTo(t.Context(), "tcp://"+server.Listener.Addr().String())
	require.NoError(t, err)
	return engine
}

func TestOnlyAMachineWithNoEngineCountsAsSuch(t *testing.T) {
	dir := t.TempDir()
	socket := filepath.Join(dir, "default.sock")
	defer func(original string) { defaultHost = original }(defaultHost)
	defaultHost = "unix://" + socket

	_, err := ConnectTo(t.Context(), defaultHost)
	require.ErrorIs(t, err, ErrNoneInstalled)

	require.NoError(t, os.Symlink(filepath.Join(dir, "stopped.sock"), socket))
	for _, host := range []string{defaultHost, "unix://" + dir + "/typo"} {
		_, err := ConnectTo(t.Context(), host)
		require.ErrorIs(t, err, ErrNoEngine)
		require.NotErrorIs(t, err, ErrNoneInstalled)
		require.ErrorContains(t, err, "correct DOCKER_HOST")
	}
}

func TestAFailedBuildShowsItsLastOutput(t *testing.T) {
	engine := scripted(t, map[string]string{
		"/build": `{"stream": "a.c:1: error: no good\n"}{"errorDetail": {"message": "returned a non-zero code"}}`,
	})
	_, err := engine.Build(t.Context(), BuildSpec{Name: "image"})
	require.EqualError(t, err, "build image: returned a non-zero code\na.c:1: error: no good")
}

func TestAnErrorInMidSaveFails(t *testing.T) {
	var whole bytes.Buffer
	writer := tar.NewWriter(&whole)
	for _, name := range []string{"layer.tar", "manifest.json"} {
		_ = writer.WriteHeader(&tar.Header{Name: name, Size: 2048})
		_, _ = writer.Write(make([]byte, 2048))
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	const failure = `{"errorDetail":{"message":"no space left on device"},"error":"no space left on device"}` + "\r\n"
	answers := map[string]string{}
	engine := scripted(t, answers)
	save := func(answer string) (string, error) {
		answers["/images/get"] = answer
		var saved strings.Builder
		err := engine.Save(t.Context(), []string{"image"}, &saved)
		return saved.String(), err
	}
	if saved, err := save(whole.String()); err != nil || saved != whole.String() {
		t.Errorf("a whole archive: %v", err)
	}
	for cut := 0; cut <= whole.Len(); cut += 256 {
		_, err := save(whole.String()[:cut] + failure)
		require.ErrorContains(t, err, "no space left", "after %d bytes", cut)
	}
	if _, err := save(whole.String()[:512+2048]); err == nil {
		t.Error("an archive that ends after a layer was accepted")
	}
}

func TestTheSameBitsHaveOneDigest(t *testing.T) {
	inspection := func(id, layer, config string) string {
		return `{"Id": "` + id + `", "Architecture": "amd64", "RootFS": {"Layers": ["` + layer + `"]},
			"Config": {` + config + `}}`
	}
	engine := scripted(t, map[string]string{
		"/images/original/json":    inspection("1", "a", `"Cmd": ["postgres"], "Entrypoint": null`),
		"/images/loaded/json":      inspection("2", "a", `"Cmd": ["postgres"], "Entrypoint": []`),
		"/images/other-files/json": inspection("3", "b", `"Cmd": ["postgres"]`),
		"/images/other-start/json": inspection("4", "a", `"Cmd": ["postgres"], "Env": ["LD_PRELOAD=x"]`),
	})
	original, _ := engine.Image(t.Context(), "original")
	for name, same := range map[string]bool{"loaded": true, "other-files": false, "other-start": false} {
		image, err := engine.Image(t.Context(), name)
		if err != nil || (image.Content == original.Content) != same {
			t.Errorf("%s: %+v, %v", name, image, err)
		}
	}
}

func TestEachWarningIsShownOnce(t *testing.T) {
	engine := scripted(t, map[string]string{"/containers/create": `{"Id": "1", "Warnings": ["Cpuset discarded."]}`})
	var log strings.Builder
	engine.ShowWarnings(&log)
	for range 2 {
		if _, err := engine.Create(t.Context(), Spec{}); err != nil {
			t.Fatal(err)
		}
	}
	require.Equal(t, "The engine warns: No swap limit support\nThe engine warns: Cpuset discarded.\n", log.String())
}
