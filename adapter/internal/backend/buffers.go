package backend

import (
	"math/bits"
	"sync"
)

// Messages above 2^largestPooledShift bytes are single huge rows, and not worth keeping room for.
const largestPooledShift = 22

// bufferPool is a gRPC mem.BufferPool. gRPC's own pools zero each buffer, which a read into it
// makes pointless.
type bufferPool struct {
	bySize [largestPooledShift + 1]sync.Pool
}

var buffers bufferPool

func sizeShift(length int) int { return bits.Len(uint(max(length, 1) - 1)) }

func (p *bufferPool) Get(length int) *[]byte {
	shift := sizeShift(length)
	if shift > largestPooledShift {
		return new(make([]byte, length))
	}
	if buffer, ok := p.bySize[shift].Get().(*[]byte); ok {
		*buffer = (*buffer)[:length]
		return buffer
	}
	return new(make([]byte, length, 1<<shift))
}

func (p *bufferPool) Put(buffer *[]byte) {
	if shift := sizeShift(cap(*buffer)); shift <= largestPooledShift {
		p.bySize[shift].Put(buffer)
	}
}
