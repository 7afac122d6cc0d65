package clients

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"flightbench/harness/internal/guest/fixture"
	"flightbench/harness/internal/guest/values"
	"flightbench/harness/internal/protocol"
)

func init() {
	drivers["libpq"] = func(t task) client {
		environment := append(fixture.LibpqEnvironment(), mallocTuning...)
		return &libpqClient{child{task: t, program: []string{protocol.LibpqProgram}, environment: environment}}
	}
}

// libpqClient is the C program of ../cmd/flightbench-libpq, which also inserts and joins load tests.
type libpqClient struct{ child }

func (c *libpqClient) run(ctx context.Context, set int) (protocol.Timing, error) {
	if !c.Case.Insert {
		return c.child.run(ctx, set)
	}
	request := protocol.ChildQuery{Query: c.unnestInsert("$1")}
	var arrays [][]byte
	for _, batch := range c.rows {
		array := values.AppendBinaryArray(nil, batch)
		arrays, request.Arrays = append(arrays, array), append(request.Arrays, len(array))
	}
	return c.timedRequest(func() {
		c.send(request)
		for _, array := range arrays {
			_, _ = c.stdin.Write(array)
		}
	})
}

// monotonic returns a time in seconds of the clock that the C program reads.
func monotonic(t time.Time) float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only on bad arguments
	return (time.Duration(now.Nano()) + time.Until(t)).Seconds()
}

func (c *libpqClient) follow(s schedule, report finished) error {
	request := protocol.ChildQuery{Query: c.Case.Query, Parameters: []string{}, Schedule: &protocol.ChildSchedule{
		Start:    monotonic(s.start),
		End:      monotonic(s.end),
		Interval: s.interval.Seconds(),
		Queries:  s.queries,
		Width:    len(c.Case.Binding(0).Values),
	}}
	for set := range c.Case.Bindings {
		request.Parameters = append(request.Parameters, c.Case.Binding(s.firstSet+set).Values...)
	}
	c.send(request)
	for set := s.firstSet; ; set++ {
		header, received, err := c.readResult()
		if err != nil || header.Done {
			return err
		}
		report(set, time.Duration(header.Seconds*float64(time.Second)), received)
	}
}
