// Package flightbench carries the project's sources, so that an installed
// command builds its images and finds published results without a checkout.
package flightbench

import (
	"embed"
	"io/fs"
)

// Only a published run's data is embedded, because its reports can be made from the data.
//
//go:embed go.mod go.sum sources.go adapter harness images sql
//go:embed results/published/*.csv results/published/*.json results/published/*/run.json results/published/*/samples.csv
var sources embed.FS

// Sources returns the files of the checkout that this program was built from.
// Their layout may change between releases.
func Sources() fs.FS {
	return sources
}
