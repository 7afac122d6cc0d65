// Package results defines what a run records, and stores it in a folder.
package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"flightbench/harness/internal/host/textfile"
)

// Format is the version of the stored form that this release writes. Every
// release opens all earlier formats. A new field or column does not raise it:
// readers skip what they do not know, and take what is missing as zero.
const Format = 2

const (
	recordFile  = "run.json"
	samplesFile = "samples.csv"
	// largestPart is about a million samples.
	largestPart = 256 << 20
)

// A Record is what run.json holds.
type Record struct {
	Format int    `json:"format"` // set by the store
	ID     string `json:"id"`
	// Label is the user's name for the run.
	Label       string       `json:"label,omitempty"`
	Started     time.Time    `json:"started"`
	Plan        Plan         `json:"plan"`
	Environment Environment  `json:"environment"`
	Observed    Observations `json:"observed"`
}

// A Run is everything stored about one benchmark run. An interrupted run has
// fewer samples than its plan asks for.
type Run struct {
	Record
	Samples []Sample
}

// Open reads the run stored in dir.
func Open(dir string) (Run, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Run{}, fmt.Errorf("%s is not a folder: name a run's folder, which holds %s and %s", dir, recordFile,
			samplesFile)
	}
	run, err := OpenFS(os.DirFS(dir))
	if err != nil {
		return Run{}, fmt.Errorf("open the run in %s: %w", dir, err)
	}
	return run, nil
}

// IsPartOfRun reports whether path is one of the two files of a run's folder.
func IsPartOfRun(path string) bool {
	name := filepath.Base(path)
	_, err := os.Stat(filepath.Join(filepath.Dir(path), recordFile))
	return err == nil && (name == recordFile || name == samplesFile)
}

// OpenFS reads the run stored at the root of folder.
func OpenFS(folder fs.FS) (Run, error) {
	record, err := readPart(folder, recordFile)
	if err != nil {
		return Run{}, err
	}
	var run Run
	if run.Record, err = decodeRecord(record); err != nil {
		return Run{}, fmt.Errorf("%s: %w", recordFile, err)
	}
	samples, err := readPart(folder, samplesFile)
	if err != nil {
		return Run{}, err
	}
	if run.Samples, err = decodeSamples(samples, run.Record); err != nil {
		return Run{}, fmt.Errorf("%s: %w", samplesFile, err)
	}
	return run, nil
}

func readPart(folder fs.FS, name string) (string, error) {
	info, err := fs.Stat(folder, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s is missing: a run's folder holds %s and %s", name, recordFile, samplesFile)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || info.Size() > largestPart:
		return "", fmt.Errorf("%s is not a plain file of at most %d MiB, so no run wrote it", name, largestPart>>20)
	}
	data, err := fs.ReadFile(folder, name)
	if err != nil {
		return "", err
	}
	return textfile.Decode(data)
}
