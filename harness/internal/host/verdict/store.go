package verdict

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"flightbench/harness/internal/host/results"
)

const storedFile = "verdict.json"

// Save stores the verdict in the measured run's folder.
func (v Verdict) Save(dir string) error {
	content, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return results.ReplaceFile(filepath.Join(dir, storedFile), append(content, '\n'))
}

// Open returns the verdict stored in a run's folder, or nil if there is none.
func Open(dir string) (*Verdict, error) {
	path := filepath.Join(dir, storedFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var v Verdict
	if err == nil {
		err = json.Unmarshal(content, &v)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w; delete the file to make reports without the verdict", path, err)
	}
	return &v, nil
}

// OnDefault judges a run against Apache's table. It returns nil unless the result is a run with
// one of that table's Flight figures.
func OnDefault(measured Result) *Verdict {
	if measured.Run == nil {
		return nil
	}
	reference, err := Load(DefaultReference)
	if err != nil {
		panic(err) // The table is compiled in, and a test loads it.
	}
	v := Judge(reference, measured, DefaultTolerance)
	for _, c := range v.Comparisons {
		if measured.Run.Plan.Client(c.Client).Class == results.FlightClass {
			return &v
		}
	}
	return nil
}
