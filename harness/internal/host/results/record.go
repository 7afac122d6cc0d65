package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

func decodeRecord(text string) (Record, error) {
	// The version is read alone first: a newer format may not decode at all.
	var version struct {
		Format int `json:"format"`
	}
	if err := decodeJSON(text, &version); err != nil {
		return Record{}, err
	}
	var record Record
	var err error
	switch {
	case version.Format < 1:
		return Record{}, errors.New(`not the record of a run: it has no "format"`)
	case version.Format > Format:
		return Record{}, fmt.Errorf("it has format %d, and this release reads up to format %d: use a newer flightbench",
			version.Format, Format)
	case version.Format == 1:
		var old recordOfFormat1
		err = decodeJSON(text, &old)
		record = old.migrate()
	default:
		err = decodeJSON(text, &record)
	}
	if err != nil {
		return Record{}, err
	}
	if key, problem := record.Plan.flaw(); problem != "" {
		before, _, found := strings.Cut(text, `"`+key+`"`)
		if !found {
			return Record{}, fmt.Errorf("it has no %q", key)
		}
		return Record{}, fmt.Errorf("line %d: %q %s", lineAfter(before), key, problem)
	}
	return record, nil
}

// decodeJSON gives its errors a line.
func decodeJSON[T any](text string, into *T) error {
	err := json.Unmarshal([]byte(text), into)
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = mistyped.Offset, fmt.Errorf("%s cannot be a %s", mistyped.Field, mistyped.Value)
	} else {
		return err
	}
	return fmt.Errorf("line %d: %w", lineAfter(text[:min(max(int(offset)-1, 0), len(text))]), err)
}

func lineAfter(text string) int {
	return 1 + strings.Count(text, "\n")
}

// MaxRounds bounds a plan.
const MaxRounds = 10000

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// flaw names the first key of a stored plan that no run can have written so.
func (p Plan) flaw() (key, problem string) {
	switch fewest, most := p.RoundsRange(); {
	case min(p.Rounds, fewest) < 1 || max(p.Rounds, most) > MaxRounds:
		return "rounds", fmt.Sprintf("must be from 1 to %d", MaxRounds)
	case len(p.Cases) == 0:
		return "cases", "is empty"
	case len(p.Servers) == 0:
		return "servers", "is empty"
	}
	for _, w := range p.Workloads {
		for _, file := range w.Files {
			if !fs.ValidPath(file.Name) || !digestPattern.MatchString(file.SHA256) {
				return "files", "must hold names within the workload's folder, and their SHA-256"
			}
		}
	}
	return "", ""
}
