package statement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	phaseNames = []string{"Executing", "Opened", "Streaming", "Draining", "Cancelling", "Ended"}
	eventNames = []string{
		"foundPure", "tookSnapshot", "wrote", "batchFull", "succeeded", "failed", "memoryFull", "readerStalled",
		"spoolFull", "diskFailed", "callWaits", "noCallWaits", "readerGone", "cancelRequested", "interrupted",
		"clientGone",
	}
	actionNames = []string{"answer", "spill", "drop", "stop", "cancel", "report"}
)

func (a actions) String() string {
	var names []string
	for bit, name := range actionNames {
		if a&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "+")
}

// transitions gives, for a phase and an event, the phase and the actions that follow. The first row whose
// conditions all hold applies. A pair with no such row leaves the phase as it is, and does nothing.
const transitions = `
Executing   tookSnapshot     pure atSnapshot       : Opened answer
Executing   batchFull        !written !atEnd       : Streaming answer
Executing   memoryFull                             : Executing spill
Executing   readerStalled                          : Executing spill
Executing   spoolFull                              : Cancelling drop+cancel
Executing   diskFailed                             : Cancelling drop+cancel
Executing   readerGone                             : Cancelling drop+cancel
Executing   cancelRequested                        : Cancelling drop+cancel
Executing   interrupted                            : Cancelling drop+cancel
Executing   clientGone                             : Cancelling drop+cancel
Executing   succeeded                              : Ended
Executing   failed                                 : Ended

Opened      batchFull                              : Streaming
Opened      memoryFull       contended             : Opened spill
Opened      memoryFull       written               : Opened spill
Opened      readerStalled                          : Opened spill
Opened      spoolFull        !pure                 : Draining drop
Opened      spoolFull        contended transaction : Draining drop+stop
Opened      spoolFull        contended             : Draining drop+stop+cancel
Opened      diskFailed       !pure                 : Draining drop
Opened      diskFailed       transaction           : Draining drop+stop
Opened      diskFailed                             : Draining drop+stop+cancel
Opened      readerGone                             : Cancelling drop+cancel
Opened      cancelRequested                        : Cancelling drop+cancel
Opened      interrupted                            : Cancelling drop+cancel
Opened      clientGone                             : Cancelling drop+cancel
Opened      succeeded                              : Ended
Opened      failed                                 : Ended

Streaming   memoryFull       contended             : Streaming spill
Streaming   memoryFull       written               : Streaming spill
Streaming   readerStalled                          : Streaming spill
Streaming   spoolFull        !pure                 : Draining drop
Streaming   spoolFull        contended transaction : Draining drop+stop
Streaming   spoolFull        contended             : Draining drop+stop+cancel
Streaming   diskFailed       !pure                 : Draining drop
Streaming   diskFailed       transaction           : Draining drop+stop
Streaming   diskFailed                             : Draining drop+stop+cancel
Streaming   readerGone       !pure                 : Draining drop
Streaming   readerGone       transaction           : Draining drop+stop
Streaming   readerGone                             : Draining drop+stop+cancel
Streaming   cancelRequested  !pure                 : Cancelling drop+cancel
Streaming   cancelRequested  transaction           : Draining drop+stop
Streaming   cancelRequested                        : Draining drop+stop+cancel
Streaming   interrupted                            : Cancelling drop+cancel
Streaming   clientGone       transaction           : Cancelling drop+cancel
Streaming   clientGone       pure                  : Draining drop+stop+cancel
Streaming   clientGone                             : Draining drop
Streaming   succeeded                              : Ended
Streaming   failed           written               : Ended report
Streaming   failed                                 : Ended

Draining    batchFull        pure                  : Draining stop
Draining    cancelRequested  !pure                 : Cancelling drop+cancel
Draining    interrupted                            : Cancelling drop+cancel
Draining    clientGone       transaction           : Cancelling drop+cancel
Draining    succeeded                              : Ended
Draining    failed           written               : Ended report
Draining    failed                                 : Ended

Cancelling  succeeded                              : Ended
Cancelling  failed                                 : Ended

Ended       readerGone                             : Ended drop
Ended       clientGone                             : Ended drop
Ended       cancelRequested  pure                  : Ended drop`

func meets(s State, conditions []string) bool {
	facts := map[string]bool{
		"pure": s.Effect == PureRead, "written": s.Effect == HasWritten, "atSnapshot": s.AnswerAt == AtSnapshot,
		"atEnd": s.AnswerAt == AtEnd, "transaction": s.InTransaction, "contended": s.Contended,
	}
	for _, condition := range conditions {
		fact, negated := strings.CutPrefix(condition, "!")
		if facts[fact] == negated {
			return false
		}
	}
	return true
}

func expected(s State, e event) string {
	for line := range strings.Lines(transitions) {
		when, then, _ := strings.Cut(line, ":")
		words := strings.Fields(when)
		if len(words) > 0 && words[0] == phaseNames[s.Phase] && words[1] == eventNames[e] && meets(s, words[2:]) {
			return strings.TrimSpace(then)
		}
	}
	return phaseNames[s.Phase]
}

func allStates() (states []State) {
	for phase := range Ended + 1 {
		for effect := range HasWritten + 1 {
			for at := range AtEnd + 1 {
				for flags := range 4 {
					states = append(states, State{phase, effect, at, flags&1 != 0, flags&2 != 0})
				}
			}
		}
	}
	return states
}

func TestEveryPairOfStateAndEvent(t *testing.T) {
	require.Len(t, eventNames, int(eventCount))
	for _, before := range allStates() {
		for e := range eventCount {
			after, due := next(before, e)
			step := fmt.Sprintf("%s in %+v", eventNames[e], before)
			require.Equal(t, expected(before, e), strings.TrimSpace(phaseNames[after.Phase]+" "+due.String()), step)

			facts := before
			facts.Phase = after.Phase
			switch {
			case e == callWaits || e == noCallWaits:
				facts.Contended = e == callWaits
			case e == foundPure && before.Phase != Ended:
				facts.Effect = PureRead
			case e == wrote && before.Phase != Ended:
				facts.Effect = HasWritten
			}
			require.Equal(t, facts, after, step)
		}
	}
}
