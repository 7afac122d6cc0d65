package workload

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"flightbench/harness/internal/host/build"
	"flightbench/harness/internal/host/results"
	"flightbench/harness/internal/host/textfile"
)

const manifestFile = "workload.toml"

// A manifest is what a folder says of itself. The file and all its keys are optional.
type manifest struct {
	Direction string        `toml:"direction"`
	Check     results.Check `toml:"check"`
	Packages  []string      `toml:"packages"`
	// Order places a built-in workload in lists.
	Order  int            `toml:"order"`
	PerRow results.PerRow `toml:"per_row"`
}

func readManifest(folder fs.FS, dir string) (m manifest, err error) {
	saved, err := fs.ReadFile(folder, manifestFile)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	var text string
	if err == nil {
		text, err = textfile.Decode(saved)
	}
	var keys toml.MetaData
	if err == nil {
		keys, err = toml.Decode(text, &m)
	}
	if unknown := keys.Undecoded(); err == nil && len(unknown) > 0 {
		err = fmt.Errorf("unknown key %s", unknown[0])
	}
	if err != nil {
		return m, fmt.Errorf("%s: %w", filepath.Join(dir, manifestFile), err)
	}
	return m, nil
}

func (m manifest) apply(w *results.Workload) error {
	w.PerRow, w.Packages, w.Insert = m.PerRow, m.Packages, m.Direction == "insert"
	if m.Check != "values" {
		w.Check = m.Check
	}
	switch {
	case w.Check != results.CheckValues && w.Check != results.CheckCount && w.Check != results.CheckNone:
		return errors.New(`check is "values", "count" or "none"`)
	case m.Direction != "" && m.Direction != "read" && !w.Insert:
		return errors.New(`direction is "read" or "insert"`)
	case w.Insert && w.Custom:
		return errors.New("only a built-in workload can insert, since the clients make its rows")
	}
	for _, name := range w.Packages {
		if err := build.CheckPackageName(name); err != nil {
			return err
		}
	}
	return nil
}
