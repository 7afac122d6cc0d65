package runner

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"flightbench/harness/internal/host/results"
)

// Progress is told what the runner is about to do. It must draw nothing between
// calls, when a sample may be running.
type Progress interface {
	Loading(c results.CaseID, estimate Estimate)
	Measuring(turn Turn, rounds int, estimate Estimate)
	Say(line string)
	Close()
}

// NewProgress shows a bar on a terminal, and a line for each round elsewhere.
func NewProgress(out io.Writer) Progress {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return newBar(out)
	}
	return &lines{out: out}
}

func (e Estimate) timeLeft() string {
	return fmt.Sprintf("about %s left", e.Left)
}

type lines struct {
	out  io.Writer
	last Turn
}

func (l *lines) Loading(c results.CaseID, _ Estimate) {
	fmt.Fprintf(l.out, "%s: loading\n", c)
}

func (l *lines) Measuring(turn Turn, rounds int, estimate Estimate) {
	// A round spans all servers.
	turn.Client, turn.Case.Server = "", ""
	if turn != l.last {
		fmt.Fprintf(l.out, "%s: round %d of %d, %s\n", turn.Case, turn.Round, rounds, estimate.timeLeft())
	}
	l.last = turn
}

func (l *lines) Say(line string) { fmt.Fprintln(l.out, line) }
func (l *lines) Close()          {}

const barSteps = 1000

type bar struct {
	screen             *mpb.Progress
	bar                *mpb.Bar
	redraw             chan any
	activity, timeLeft atomic.Pointer[string]
}

func newBar(out io.Writer) *bar {
	b := &bar{redraw: make(chan any, 1)}
	text := func(field *atomic.Pointer[string], layout decor.WC) decor.Decorator {
		field.Store(new(string))
		return decor.Any(func(decor.Statistics) string { return *field.Load() }, layout)
	}
	b.screen = mpb.New(mpb.WithOutput(out), mpb.WithManualRefresh(b.redraw), mpb.WithWidth(24))
	b.bar = b.screen.AddBar(barSteps,
		mpb.PrependDecorators(decor.Percentage(decor.WC{W: 5})),
		mpb.AppendDecorators(text(&b.timeLeft, decor.WC{W: 19, C: decor.DindentRight}), text(&b.activity, decor.WC{})))
	return b
}

func (b *bar) show(activity string, estimate Estimate) {
	timeLeft := estimate.timeLeft()
	b.activity.Store(&activity)
	b.timeLeft.Store(&timeLeft)
	b.bar.SetCurrent(min(int64(estimate.Done*barSteps), barSteps-1))
	b.refresh()
}

func (b *bar) refresh() {
	select {
	case b.redraw <- nil:
	default:
	}
}

func (b *bar) Loading(c results.CaseID, estimate Estimate) {
	b.show(c.String()+": loading", estimate)
}

func (b *bar) Measuring(turn Turn, rounds int, estimate Estimate) {
	b.show(fmt.Sprintf("%s: %d/%d %s", turn.Case, turn.Round, rounds, turn.Client), estimate)
}

func (b *bar) Say(line string) {
	fmt.Fprintln(b.screen, line)
	b.refresh()
}

func (b *bar) Close() {
	b.bar.Abort(true)
	b.screen.Shutdown()
}
