package session

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/crew"
	"flightbench/adapter/internal/result"
)

// retryGrace is how long partitions outlive the last of their fetches. A fetch can fail for its
// client after the server has sent it all.
const retryGrace = 5 * time.Second

var errRefetched = status.Error(codes.Aborted, "the partition is being fetched again by another call")

// partitioned is a read with a ticket for each share. Every share has its own worker from the start,
// so that no order of fetching makes one wait for another. The session's backend has no part in it.
type partitioned struct {
	team      *crew.Team
	statement *backend.Statement
	limits    result.Limits
	tickets   []ID
	// unlockOnce frees the tables for the session's own next statement, or for others after a stall.
	unlockOnce sync.Once

	// These are guarded by the session's lock.
	fetching []*result.Result // nil where no fetch is under way
	fetched  []bool
	expiry   *time.Timer
}

func (p *partitioned) unlock() { p.unlockOnce.Do(p.team.Unlock) }

func (p *partitioned) allFetched() bool {
	return !p.beingFetched() && !slices.Contains(p.fetched, false)
}

func (p *partitioned) beingFetched() bool {
	return slices.ContainsFunc(p.fetching, func(share *result.Result) bool { return share != nil })
}

func (s *Session) addPartitions(team *crew.Team, query Query, statement *backend.Statement, limits result.Limits) ([]ID, error) {
	read := &partitioned{
		team: team, statement: statement, limits: limits,
		fetching: make([]*result.Result, team.Size()), fetched: make([]bool, team.Size()),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.ended
	if err == nil {
		err = s.charge(query.size())
	}
	if err != nil {
		go team.End(err)
		return nil, err
	}
	for range team.Size() {
		id := s.newID()
		read.tickets, s.partitions[id] = append(read.tickets, id), read
	}
	read.expiry = time.AfterFunc(ticketLifetime, func() { team.End(errTicketGone) })
	if limits.Stall > 0 {
		time.AfterFunc(limits.Stall, read.unlock)
	}
	context.AfterFunc(team.Life(), func() {
		reason := context.Cause(team.Life())
		s.mu.Lock()
		s.bytes -= query.size()
		read.expiry.Stop()
		for index, id := range read.tickets {
			if delete(s.partitions, id); read.fetching[index] != nil {
				read.fetching[index].Abandon(reason)
			}
		}
		s.mu.Unlock()
		team.End(reason)
	})
	return read.tickets, nil
}

func (s *Session) partitionedBy(id ID) *partitioned {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.partitions[id]
}

// fetchPartition takes over from an earlier fetch, whose client may be gone without the server knowing yet.
func (s *Session) fetchPartition(ctx context.Context, read *partitioned, id ID, reader result.Reader) error {
	index := slices.Index(read.tickets, id)
	share := result.New(read.statement.Request, read.statement, nil, s.spooled, s.log)
	share.Claim()
	execute := share.Start(read.limits, func(ctx context.Context, sink backend.Sink) (int64, error) { return read.team.Scan(ctx, index, sink) })
	s.mu.Lock()
	if earlier := read.fetching[index]; earlier != nil {
		earlier.Abandon(errRefetched)
	}
	read.fetching[index] = share
	// However slow the reader, its partitions do not expire under it.
	read.expiry.Stop()
	s.mu.Unlock()

	go execute(nil, func() {})
	err := share.Fetch(ctx, nil, reader)
	share.Abandon(errTicketGone)

	s.mu.Lock()
	defer s.mu.Unlock()
	if read.fetching[index] == share {
		read.fetching[index], read.fetched[index] = nil, err == nil
	}
	if read.allFetched() {
		read.expiry.Reset(retryGrace)
	} else if !read.beingFetched() {
		read.expiry.Reset(ticketLifetime)
	}
	return err
}

// partitionedReads lists each of them once for each of its tickets. The caller holds the lock.
func (h *holdings) partitionedReads() []*partitioned {
	return slices.Collect(maps.Values(h.partitions))
}

// endFetchedPartitions frees their workers for the next read.
func (s *Session) endFetchedPartitions() {
	s.mu.Lock()
	reads := slices.DeleteFunc(s.partitionedReads(), func(read *partitioned) bool { return !read.allFetched() })
	s.mu.Unlock()
	for _, read := range reads {
		read.team.End(errTicketGone)
	}
}

// yieldPartitions keeps the session from waiting for its own workers' locks, as in a DROP TABLE.
func (s *Session) yieldPartitions() {
	s.mu.Lock()
	reads := s.partitionedReads()
	for _, read := range reads {
		for _, share := range read.fetching {
			if share != nil {
				share.Hurry(result.ToRead, 0)
			}
		}
	}
	s.mu.Unlock()
	for _, read := range reads {
		read.unlock()
	}
}
