package parallel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/frame"
)

const (
	// widestStripe is 2 MB, which lets the system read ahead, and still spreads a skewed table.
	widestStripe = 256
	// stripesEach is how many stripes a small table is cut into for each worker.
	stripesEach = 8
)

// Scan is one job and its workers, each in a transaction under the same snapshot. It must be ended.
type Scan struct {
	pool         *Pool
	shares       []*share
	job          Job
	stripeBlocks uint64
	fingerprint  uint64

	// ctx ends with the scan, and has the reason as its cause.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

type share struct {
	// mu is held while the worker is in use. The worker is nil once it is back in the pool.
	mu sync.Mutex
	*worker
}

func newScan(pool *Pool, workers []*worker, job Job, offer *frame.Offer) *Scan {
	scan := &Scan{pool: pool, job: job, fingerprint: offer.Fingerprint}
	scan.stripeBlocks = max(1, min(widestStripe, offer.Blocks/uint64(max(1, len(workers))*stripesEach)))
	scan.ctx, scan.cancel = context.WithCancelCause(context.Background())
	for _, w := range workers {
		scan.shares = append(scan.shares, &share{worker: w})
	}
	return scan
}

// ReadAll sends every share to the one sink, and ends the scan.
func (s *Scan) ReadAll(ctx context.Context, sink backend.Sink) (int64, error) {
	defer s.End(nil)
	sink.Described(s.job.Description)
	sink.Bound()
	var total atomic.Int64
	reads, ctx := errgroup.WithContext(ctx)
	for index := range s.shares {
		reads.Go(func() error {
			rows, err := s.read(ctx, index, sink)
			total.Add(rows)
			return err
		})
	}
	err := reads.Wait()
	return total.Load(), err
}

// read sends one share to the sink. It can be repeated, and gives the same rows. If the worker is lost,
// so is its snapshot, and the scan ends.
func (s *Scan) read(ctx context.Context, index int, sink backend.Sink) (int64, error) {
	own := s.shares[index]
	own.mu.Lock()
	defer own.mu.Unlock()
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })()

	part := backend.Share{Index: index, Count: len(s.shares), StripeBlocks: s.stripeBlocks, Fingerprint: s.fingerprint}
	rows, err := own.ExecuteShare(ctx, s.job.Request, s.job.Parameters, part, sink)
	return rows, cmp.Or(err, s.unlock(own))
}

func (s *Scan) unlock(own *share) error {
	err := own.Command(context.Background(), undo)
	if err != nil {
		s.cancel(err)
	}
	return err
}

// unlockIdle frees the locks of the workers that are not reading. A later read takes them again, and
// fails if a table has changed meanwhile.
func (s *Scan) unlockIdle() {
	for _, own := range s.shares {
		if own.mu.TryLock() {
			if own.worker != nil {
				_ = s.unlock(own) // the next read reports it
			}
			own.mu.Unlock()
		}
	}
}

// End stops any read with the cause, and returns once the workers are back in their pool.
func (s *Scan) End(cause error) {
	s.cancel(cause)
	var workers sync.WaitGroup
	for _, own := range s.shares {
		workers.Go(func() {
			own.mu.Lock()
			defer own.mu.Unlock()
			if own.worker != nil {
				s.pool.release(own.worker)
				own.worker = nil
			}
		})
	}
	workers.Wait()
}
