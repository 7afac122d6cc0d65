package auth

import (
	"slices"
	"time"

	"flightbench/adapter/internal/sqlstate"
)

// endings remembers why the latest sessions ended, for clients that come back.
type endings struct {
	tokens []ending
	// losses are of sessions with no token that ended in a transaction or under another role. Their
	// clients would otherwise go on in a new session, and not know it.
	losses []ending
}

type ending struct {
	key   digest
	cause string
	at    time.Time
}

func (all *endings) add(e *entry, cause error) {
	added, kept := ending{e.key, sqlstate.Message(cause), time.Now()}, &all.tokens
	inTransaction, changedRole := e.InTransaction(), e.ChangedRole()
	if e.byPassword {
		if !inTransaction && !changedRole {
			return
		}
		kept = &all.losses
	}
	if inTransaction {
		added.cause += "; its transaction was rolled back"
	}
	if changedRole {
		added.cause += "; its SET ROLE no longer holds"
	}
	*kept = append((*kept)[max(0, len(*kept)+1-MaxSuspended):], added)
}

func find(kept []ending, key digest) int {
	return slices.IndexFunc(kept, func(e ending) bool { return e.key == key && time.Since(e.at) < SuspendedLifetime })
}

// ofToken returns why a token's session ended, or "" if that is not known.
func (all *endings) ofToken(key digest) string {
	if index := find(all.tokens, key); index >= 0 {
		return all.tokens[index].cause
	}
	return ""
}

// takeLoss returns, once, what a session of this login lost. It returns "" if none lost anything.
func (all *endings) takeLoss(key digest) string {
	index := find(all.losses, key)
	if index < 0 {
		return ""
	}
	cause := all.losses[index].cause
	all.losses = slices.Delete(all.losses, index, index+1)
	return cause
}
