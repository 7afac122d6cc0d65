// Command flightbench-client does one job against the server. Package job describes its input and output.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"flightbench/harness/internal/clients/connect"
	"flightbench/harness/internal/clients/database"
	"flightbench/harness/internal/clients/measure"
	"flightbench/harness/internal/job"
)

func main() {
	// A context that cannot be cancelled spares pgx a watcher for each call. A signal simply ends the process.
	answer, err := serve(context.Background(), os.Stdin)
	if err != nil {
		answer = job.Answer{Error: err.Error()}
	}
	if err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(answer)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, input io.Reader) (job.Answer, error) {
	var request job.Job
	decoder := json.NewDecoder(input)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return job.Answer{}, fmt.Errorf("read the job, which must come from the same release of flightbench: %w", err)
	}
	if err := connect.IgnoreEnvironment(); err != nil {
		return job.Answer{}, err
	}
	switch {
	case request.Inspect != nil:
		info, err := database.Inspect(ctx, request.Server, *request.Inspect)
		return job.Answer{Server: &info}, err
	case request.Prepare != nil:
		prepared, err := database.Prepare(ctx, request.Server, *request.Prepare)
		return job.Answer{Case: &prepared}, err
	case request.Measure != nil:
		if err := measure.TuneProcess(request.Measure.MemoryBytes); err != nil {
			return job.Answer{}, err
		}
		sample, err := measure.Sample(ctx, request.Server, *request.Measure)
		return job.Answer{Sample: &sample}, err
	case request.ReadBack != nil:
		inserted, err := database.ReadBack(ctx, request.Server, request.ReadBack.Case)
		return job.Answer{Inserted: &inserted}, err
	case request.Drop != nil:
		return job.Answer{}, database.Drop(ctx, request.Server)
	case request.Send != nil:
		listener, err := net.Listen("tcp", request.Send.Address)
		if err != nil {
			return job.Answer{}, err
		}
		return job.Answer{}, measure.Send(listener)
	}
	return job.Answer{}, errors.New("the job asks for nothing")
}
