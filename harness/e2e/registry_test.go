//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"flightbench/harness/internal/host/build"
)

// registry serves one empty image as base:latest, on loopback.
func registry(t *testing.T) (host string) {
	digest := func(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
	archive := must(build.Tar([]build.File{{Name: "marker"}}))
	var layer bytes.Buffer
	compressor := gzip.NewWriter(&layer)
	must(compressor.Write(archive))
	check(t, compressor.Close())
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{"Env":["FROM=registry"]},
		"rootfs":{"type":"layers","diff_ids":[%q]}}`, engine.Info.Architecture, digest(archive))
	const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.docker.container.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"application/vnd.docker.image.rootfs.diff.tar.gzip","size":%d,"digest":%q}]}`,
		manifestType, len(config), digest(config), layer.Len(), digest(layer.Bytes()))
	contents := map[string][]byte{"v2": []byte("{}"), "latest": manifest}
	for _, blob := range [][]byte{manifest, config, layer.Bytes()} {
		contents[digest(blob)] = blob
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := contents[path.Base(r.URL.Path)]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", manifestType)
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		w.Header().Set("Docker-Content-Digest", digest(content))
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
