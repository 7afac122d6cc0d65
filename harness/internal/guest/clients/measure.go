// Package clients holds the clients and takes their samples.
package clients

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/guest/probe"
	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

// task is what a client is given.
type task struct {
	protocol.Measure
	target fixture.Target
	// rows are to be inserted. They are made before connecting.
	rows []arrow.RecordBatch
}

// client is one way to run a task. It keeps its own clock, as some clients are other processes.
type client interface {
	connect(ctx context.Context) (seconds float64, err error)
	// run times the insert, or the query with one set of parameters, then digests the result and lets go of it.
	run(ctx context.Context, set int) (protocol.Timing, error)
	// process returns the id of the process that does the work.
	process() int
	close(ctx context.Context)
}

// drivers holds the clients by name. Each adds itself, in its own file.
var drivers = map[string]func(task) client{}

const (
	// settleTime lets the server finish with the login or the last statement before the clock starts.
	settleTime = 10 * time.Millisecond
	// A second query shorter than steadyBelow may be mostly noise, so some more follow.
	steadyBelow = 20 * time.Millisecond
)

// Sample connects once and runs the case at least twice. It does not verify the answers.
func Sample(ctx context.Context, server protocol.Server, request protocol.Measure) (sample protocol.Sample, err error) {
	t, err := newTask(server, request)
	if err != nil {
		return sample, err
	}
	measured := drivers[t.Driver](t)
	defer measured.close(ctx)
	sample.ConnectSeconds, err = measured.connect(ctx)
	if err != nil {
		return sample, fmt.Errorf("connect: %w", err)
	}
	if t.Profile && measured.process() == os.Getpid() {
		var profile bytes.Buffer
		if err := pprof.StartCPUProfile(&profile); err != nil {
			return sample, err
		}
		defer func() {
			pprof.StopCPUProfile()
			sample.Profile = profile.Bytes()
		}()
	}
	if err := runTwice(ctx, t, measured, &sample); err != nil {
		return sample, err
	}
	sample.PeakMemoryBytes, err = peakMemory(measured.process())
	if err != nil {
		return sample, err
	}
	// Baselines, which have the weaker checks, need no extra repetitions.
	if t.Check == protocol.CheckValues && !t.Case.Insert && sample.Second.Seconds < steadyBelow.Seconds() {
		sample.Further, err = runFurther(ctx, measured, sample.Second, t.FirstSet+2)
		if err != nil {
			return sample, err
		}
	}
	if t.LoadTest != nil {
		sample.LoadTest, err = runLoadTest(ctx, t, measured)
		if err != nil {
			return sample, err
		}
	}
	if session, ok := measured.(flightSQLClient); ok && t.Adapter.Name == protocol.BuiltinAdapter {
		describeAdapter(ctx, t, session, &sample)
	}
	if t.Case.Custom && t.Verify(sample, nil) != nil {
		// The client may not be at fault.
		sample.AnswerChanged, err = fixture.AnswerMayVary(ctx, server, t.Case)
	}
	return sample, err
}

// runTwice times the runs on a new and on a reused connection, and reads the counters around each.
func runTwice(ctx context.Context, t task, measured client, sample *protocol.Sample) error {
	counters, err := openCounters(t.CPUCounter, t.BytesCounter)
	if err != nil {
		return err
	}
	defer counters.close()
	for run, timing := range []*protocol.Timing{&sample.First, &sample.Second} {
		if t.Case.Insert {
			if err := fixture.RenewInsertTable(ctx, t.target.Server, run > 0); err != nil {
				return err
			}
		}
		runtime.GC() // frees the first result
		// Reading the counters wakes the server's CPU, which should be idle again when the clock starts.
		time.Sleep(settleTime / 2)
		if err := counters.start(); err != nil {
			return err
		}
		time.Sleep(settleTime / 2)
		*timing, err = measured.run(ctx, t.FirstSet+run)
		if err != nil {
			return fmt.Errorf("run %d: %w", run+1, err)
		}
		if err := counters.stop(); err != nil {
			return err
		}
	}
	counters.record(sample)
	return nil
}

// runFurther repeats the second run until the times have a steady median.
func runFurther(ctx context.Context, measured client, second protocol.Timing, firstSet int) ([]protocol.Timing, error) {
	var further []protocol.Timing
	for seconds := []float64{second.Seconds}; !isSteady(seconds); {
		runtime.GC()
		time.Sleep(settleTime)
		timing, err := measured.run(ctx, firstSet+len(further))
		if err != nil {
			return nil, fmt.Errorf("run %d: %w", len(further)+3, err)
		}
		further, seconds = append(further, timing), append(seconds, timing.Seconds)
	}
	return further, nil
}

// isSteady takes three times that agree to within a tenth, or else seven.
func isSteady(seconds []float64) bool {
	return len(seconds) == 3 && slices.Max(seconds) <= 1.1*slices.Min(seconds) || len(seconds) == 7
}

func newTask(server protocol.Server, request protocol.Measure) (t task, err error) {
	t = task{Measure: request, target: fixture.ForCase(server, request.Case)}
	if drivers[t.Driver] == nil {
		return t, fmt.Errorf("this release has no driver %q", t.Driver)
	}
	if t.Case.Insert {
		t.rows, err = values.GenerateRows(t.Case.Columns, t.Case.Expected.Rows, t.Case.Seed)
	}
	return t, err
}

// timed is the clock of every client that runs in this process.
func timed(work func() error) (protocol.Timing, error) {
	cpuBefore, err := probe.CPUTime(thisProcess{}.process())
	if err != nil {
		return protocol.Timing{}, err
	}
	start := time.Now()
	err = work()
	elapsed := time.Since(start)
	if err != nil {
		return protocol.Timing{}, err
	}
	cpuAfter, err := probe.CPUTime(thisProcess{}.process())
	return protocol.Timing{Seconds: elapsed.Seconds(), CPUSeconds: (cpuAfter - cpuBefore).Seconds()}, err
}

// timedRead stops the clock when read returns the whole result, and then digests it.
func (t task) timedRead(read func() ([]arrow.RecordBatch, error)) (protocol.Timing, error) {
	var batches []arrow.RecordBatch
	timing, err := timed(func() (err error) {
		batches, err = read()
		return err
	})
	if err != nil {
		return timing, err
	}
	timing.Received, err = values.DigestBatches(t.Case.Columns, batches)
	return timing, err
}

// unnestInsert is the fastest INSERT there is: many rows a statement, and nothing to parse or plan for each.
func (t task) unnestInsert(array string) string {
	return fmt.Sprintf("INSERT INTO %s SELECT unnest(%s::%s[])", fixture.InsertTable, array, t.Case.Columns[0].Type)
}
