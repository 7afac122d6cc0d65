package compress

import (
	"sync"
	"time"
)

const (
	// coreFactor allows for the scan and the send, which need the same cores as compressing does.
	coreFactor = 1.6
	// decompressionShare is the client's time to decompress, as a share of the time to compress.
	decompressionShare = 0.25
	// retrialInterval is after how many batches a codec that was passed over is given a new chance.
	retrialInterval = 64
)

// performance is what a codec does with one result's data.
type performance struct{ ratio, nanosPerByte float64 }

// cost is the time for a byte of data. Compressing and sending overlap, so the slower sets the pace.
func (p performance) cost(linkCost float64, workers int) float64 {
	return max(p.ratio*linkCost, coreFactor*p.nanosPerByte/float64(workers)) + decompressionShare*p.nanosPerByte
}

// chooser picks the codec for each batch of one result.
type chooser struct {
	link    *Link
	workers int

	mu      sync.Mutex
	batches int
	seen    [len(codecs)]struct {
		performance
		atBatch int // zero for never
	}
}

// choose gives the codec that costs least.
func (c *chooser) choose() Mode {
	linkCost, known := c.link.nanosPerByte()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batches++
	if !known {
		// It is cheap on a fast link, and gains most of what there is to gain on a slow one.
		return LZ4
	}
	best, least := Off, linkCost
	for mode := LZ4; mode <= Zstd; mode++ {
		expected := c.seen[mode].performance
		if at := c.seen[mode].atBatch; at == 0 || c.batches-at > retrialInterval {
			expected = codecs[mode].estimate
		}
		if cost := expected.cost(linkCost, c.workers); cost < least {
			best, least = mode, cost
		}
	}
	return best
}

func (c *chooser) record(mode Mode, raw, packed int, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := &c.seen[mode]
	// A codec is slow while it sets up its memory, so a slow batch is believed only by steps.
	slowest := seen.nanosPerByte * 1.1
	if seen.atBatch == 0 {
		slowest = codecs[mode].estimate.nanosPerByte * 2
	}
	speed := min(float64(took)/float64(raw), slowest)
	seen.performance, seen.atBatch = performance{float64(packed) / float64(raw), speed}, max(c.batches, 1)
}
