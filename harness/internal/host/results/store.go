package results

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// A Store writes one run's folder while the run goes on.
type Store struct {
	dir     string
	samples *os.File
}

// CheckNew reports whether Create would accept dir, which must be missing or
// empty. It changes nothing.
func CheckNew(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("cannot store a run in %s: %w", dir, err)
	case len(entries) > 0:
		return occupied(dir)
	}
	return nil
}

func occupied(dir string) error {
	return fmt.Errorf("%s is not empty, and a run never overwrites anything: give -out a new folder", dir)
}

// Create starts a run in dir. The caller must close the store.
func Create(dir string, record Record) (*Store, error) {
	if err := CheckNew(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot store a run in %s: %w", dir, err)
	}
	// O_EXCL settles a race between two runs for one folder.
	samples, err := os.OpenFile(filepath.Join(dir, samplesFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, occupied(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store a run in %s: %w", dir, err)
	}
	store := &Store{dir: dir, samples: samples}
	if err := errors.Join(store.writeLine(sampleHeader()), store.Describe(record)); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot store a run in %s: %w", dir, err), samples.Close(), Discard(dir))
	}
	return store, nil
}

// Discard removes a run that has no sample, so that its folder can be used again.
func Discard(dir string) (err error) {
	for _, name := range []string{recordFile, samplesFile, filesFolder} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	_ = os.Remove(dir) // stays if it is the working folder, or has gained other files
	return err
}

// Reopen opens the run in dir for more samples, and returns what it holds so
// far. A half-written last line is dropped. The caller must close the store.
func Reopen(dir string) (*Store, Run, error) {
	run, err := Open(dir)
	if err != nil {
		return nil, Run{}, err
	}
	lines := [][]string{sampleHeader()}
	for _, sample := range run.Samples {
		lines = append(lines, encodeSample(sample))
	}
	var whole bytes.Buffer
	if err := csv.NewWriter(&whole).WriteAll(lines); err != nil {
		return nil, Run{}, err
	}
	path := filepath.Join(dir, samplesFile)
	if err := ReplaceFile(path, whole.Bytes()); err != nil {
		return nil, Run{}, err
	}
	samples, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, Run{}, err
	}
	return &Store{dir: dir, samples: samples}, run, nil
}

// Describe replaces the run's record.
func (s *Store) Describe(record Record) error {
	record.Format = Format
	record.Started = record.Started.UTC().Truncate(time.Second)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // keeps a user's SQL readable
	if err := encoder.Encode(record); err != nil {
		return fmt.Errorf("encode %s: %w", recordFile, err)
	}
	return ReplaceFile(filepath.Join(s.dir, recordFile), text.Bytes())
}

// ReplaceFile leaves the old or the new content, whenever the process dies or the disk fills.
func ReplaceFile(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o644); err != nil {
		_ = os.Remove(path + ".new") // it may not have been created
		return err
	}
	return os.Rename(path+".new", path)
}

// Append stores a sample, which then outlives this process however it ends.
func (s *Store) Append(sample Sample) error {
	if err := sample.validate(); err != nil {
		return fmt.Errorf("store the sample of %s: %w", sample.Client, err)
	}
	return s.writeLine(encodeSample(sample))
}

// writeLine does not sync: the disk would be busy during the next sample.
func (s *Store) writeLine(fields []string) error {
	return csv.NewWriter(s.samples).WriteAll([][]string{fields})
}

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN._-]+`)

// SaveLog keeps the output of a failed sample, and returns the file's path.
func (s *Store) SaveLog(sample Sample, log []byte) (string, error) {
	path, err := s.pathFor("logs", sample.Case(), fmt.Sprintf("%s-%d.log", sample.Client, sample.Round))
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, log, 0o644)
}

// ProfilePath returns where a profile of a client's work belongs. The suffix says which process it is of.
func (s *Store) ProfilePath(c CaseID, client, suffix string) (string, error) {
	return s.pathFor("profiles", c, client+"."+suffix)
}

// pathFor names a file of a case in one of the run's subfolders, which it makes.
func (s *Store) pathFor(folder string, c CaseID, end string) (string, error) {
	name := c.Workload + "-" + FormatRows(c.Rows) + c.Key()
	if c.Server != "" {
		name += "-" + c.Server
	}
	path := filepath.Join(s.dir, folder, unsafeInFileName.ReplaceAllString(name+"-"+end, "_"))
	return path, os.MkdirAll(filepath.Dir(path), 0o755)
}

// Close puts the samples on disk.
func (s *Store) Close() error {
	return errors.Join(s.samples.Sync(), s.samples.Close())
}
