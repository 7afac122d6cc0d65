package verdict

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"flightbench/harness/internal/host/figuretable"
	"flightbench/harness/internal/host/results"
)

const sourceSuffix = ".source.json"

// A Source is the optional file NAME.source.json beside a table NAME.csv.
type Source struct {
	// Credit says who measured the figures, and how.
	Credit string `json:"credit"`
	// Environment has run.json's form, with only what the authors stated.
	Environment results.Environment `json:"environment"`
	// Conditions apply to every case of the table.
	results.Conditions
	// Method says, in a sentence or two each, how the authors' method differs from ours.
	Method []string `json:"departures"`
	// UnlikeClients share a name with a built-in client, but do other work.
	UnlikeClients []UnlikeClient `json:"unlike_clients"`
}

// An UnlikeClient is judged like any other client. A verdict lists it among the differences in method.
type UnlikeClient struct {
	Client string `json:"client"`
	// Workloads is empty if the client differs in every workload.
	Workloads []string `json:"workloads"`
	Reason    string   `json:"reason"`
}

func (s Source) method() (sentences []string) {
	sentences = append(sentences, s.Method...)
	for _, unlike := range s.UnlikeClients {
		where := ""
		if len(unlike.Workloads) > 0 {
			where = " in " + strings.Join(unlike.Workloads, " and ")
		}
		sentences = append(sentences, fmt.Sprintf("%s differs%s: %s.", unlike.Client, where, unlike.Reason))
	}
	return sentences
}

// apply gives a case the conditions that the source states.
func (s Source) apply(id results.CaseID) results.CaseID {
	for _, condition := range results.AllConditions() {
		if !condition.IsDefault(s.Conditions) {
			condition.Copy(&id.Conditions, s.Conditions)
		}
	}
	return id
}

func readSource(folder fs.FS, file string) (source Source, err error) {
	text, err := figuretable.ReadText(folder, file)
	if errors.Is(err, fs.ErrNotExist) {
		return Source{}, nil
	}
	if err != nil {
		return Source{}, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields() // The file is typed by hand, so a misspelt key must not pass.
	if err := decoder.Decode(&source); err != nil {
		return Source{}, err
	}
	if source.Connections > 0 || source.Rate > 0 {
		return Source{}, errors.New("a table holds the times of single queries: leave out connections and rate")
	}
	return source, source.Check()
}
