// Command flightbench-client does one job against the server. Package protocol describes its input and output.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"flightbench/harness/internal/guest/clients"
	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/guest/link"
	"flightbench/harness/internal/protocol"
)

func main() {
	// A context that cannot be cancelled spares pgx a watcher for each call. A signal simply ends the process.
	answer, err := serve(context.Background(), os.Stdin)
	if err != nil {
		answer = answerWith(err)
	}
	if err := errors.Join(err, json.NewEncoder(os.Stdout).Encode(answer)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func answerWith(err error) protocol.Answer {
	_, queryFailed := errors.AsType[fixture.QueryError](err)
	return protocol.Answer{Error: err.Error(), Refused: clients.IsRefusal(err), QueryFailed: queryFailed}
}

func serve(ctx context.Context, input io.Reader) (protocol.Answer, error) {
	var request protocol.Job
	decoder := json.NewDecoder(input)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return protocol.Answer{}, fmt.Errorf("read the job: %w", err)
	}
	if request.Version != protocol.Version {
		return protocol.Answer{}, fmt.Errorf("the job is of protocol %d, and this program speaks %d",
			request.Version, protocol.Version)
	}
	if err := fixture.IgnoreEnvironment(); err != nil {
		return protocol.Answer{}, err
	}
	if request.Prepare != nil || request.ReadBack != nil {
		timeout := time.Duration(request.TimeoutSeconds * float64(time.Second))
		watched, stop := fixture.Watch(ctx, request.Server, timeout)
		defer stop()
		answer, err := carryOut(watched, request)
		return answer, cmp.Or(context.Cause(watched), err)
	}
	return carryOut(ctx, request)
}

func carryOut(ctx context.Context, request protocol.Job) (protocol.Answer, error) {
	switch {
	case request.Inspect != nil:
		info, err := fixture.Inspect(ctx, request.Server, *request.Inspect)
		return protocol.Answer{Server: &info}, err
	case request.Prepare != nil:
		prepared, err := fixture.Prepare(ctx, request.Server, *request.Prepare)
		if err != nil {
			return protocol.Answer{}, err
		}
		session, err := fixture.DescribeSession(ctx, request.Server, prepared, request.Prepare.Named)
		return protocol.Answer{Case: &prepared, Session: &session}, err
	case request.Measure != nil:
		if err := clients.TuneProcess(request.Measure.MemoryBytes); err != nil {
			return protocol.Answer{}, err
		}
		sample, err := clients.Sample(ctx, request.Server, *request.Measure)
		return protocol.Answer{Sample: &sample}, err
	case request.ReadBack != nil:
		inserted, err := fixture.ReadBack(ctx, request.Server, request.ReadBack.Case)
		return protocol.Answer{Inserted: &inserted}, err
	case request.Drop != nil:
		return protocol.Answer{}, fixture.Drop(ctx, request.Server)
	case request.Send != nil:
		listener, err := net.Listen("tcp", request.Send.Address)
		if err != nil {
			return protocol.Answer{}, err
		}
		return protocol.Answer{}, clients.Send(listener)
	case request.Relay != nil:
		return protocol.Answer{}, link.Relay(*request.Relay)
	case request.MeasureLink != nil:
		quality, err := link.Measure(*request.MeasureLink)
		return protocol.Answer{Link: &quality}, err
	}
	return protocol.Answer{}, errors.New("the job asks for nothing")
}
