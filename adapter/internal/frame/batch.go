package frame

import (
	"encoding/binary"
	"errors"
	"math"
)

const (
	batchHeaderSize = 8
	// A node is (length, NULL count) and a buffer is (offset, length), all int64, as in Arrow's IPC.
	entrySize = 16
)

var errMalformedBatch = errors.New("malformed record batch from the arrow_flight_sql module")

// Batch is a record batch. It borrows from the message that it was parsed from.
type Batch struct {
	Rows int64
	// Last marks a batch that was sent because its result had ended.
	Last bool
	// Body is the IPC body, and the tail of the message.
	Body []byte

	nodes, buffers []byte
	compression    Compression
}

// ParseBatch reads a message that starts with BatchTag or LastBatchTag, and checks that each buffer
// lies within the body and is long enough for its column.
func ParseBatch(message []byte, columns []Column) (Batch, error) {
	nodeCount, bufferCount := countEntries(columns)
	buffersStart := batchHeaderSize + nodeCount*entrySize
	bodyStart := buffersStart + bufferCount*entrySize
	if len(message) < bodyStart || (message[0] != BatchTag && message[0] != LastBatchTag) {
		return Batch{}, errMalformedBatch
	}
	batch := Batch{
		Rows:    int64(binary.LittleEndian.Uint32(message[4:])),
		Last:    message[0] == LastBatchTag,
		Body:    message[bodyStart:],
		nodes:   message[batchHeaderSize:buffersStart],
		buffers: message[buffersStart:bodyStart],
	}
	unchecked := batch
	if !unchecked.consumeColumns(columns, batch.Rows) {
		return Batch{}, errMalformedBatch
	}
	return batch, nil
}

func countEntries(columns []Column) (nodes, buffers int) {
	for i := range columns {
		level := &columns[i].Type
		for ; level.Kind == List; level = level.Element {
			nodes, buffers = nodes+level.Dimensions, buffers+2*level.Dimensions
		}
		nodes++
		switch level.Kind {
		case Struct:
			fieldNodes, fieldBuffers := countEntries(level.Fields)
			nodes, buffers = nodes+fieldNodes, buffers+1+fieldBuffers
		case UTF8, Binary:
			buffers += 3
		default:
			buffers += 2
		}
	}
	return nodes, buffers
}

func consumeEntry(table *[]byte) (first, second int64) {
	entry := *table
	*table = entry[entrySize:]
	return int64(binary.LittleEndian.Uint64(entry)), int64(binary.LittleEndian.Uint64(entry[8:]))
}

func (b *Batch) consumeBuffer(leastBits int64) ([]byte, bool) {
	offset, length := consumeEntry(&b.buffers)
	if offset < 0 || offset%8 != 0 || length < (leastBits+7)/8 || length > int64(len(b.Body))-offset {
		return nil, false
	}
	return b.Body[offset : offset+length], true
}

func (b *Batch) consumeColumns(columns []Column, rows int64) bool {
	for i := range columns {
		if !b.consumeColumn(&columns[i].Type, rows) {
			return false
		}
	}
	return true
}

func (b *Batch) consumeColumn(column *Type, rows int64) bool {
	length, nulls := consumeEntry(&b.nodes)
	if length != rows || rows > math.MaxInt32 || nulls < 0 || nulls > rows {
		return false
	}
	if _, ok := b.consumeBuffer(min(nulls, 1) * rows); !ok {
		return false
	}
	if column.Kind == Struct {
		return b.consumeColumns(column.Fields, rows)
	}
	if column.Kind != UTF8 && column.Kind != Binary && column.Kind != List {
		_, ok := b.consumeBuffer(rows * column.Kind.bitWidth())
		return ok
	}
	offsets, ok := b.consumeBuffer((rows + 1) * 32)
	if !ok {
		return false
	}
	end := int64(binary.LittleEndian.Uint32(offsets[rows*4:]))
	if column.Kind == List {
		return b.consumeColumn(column.listed(), end)
	}
	_, ok = b.consumeBuffer(end * 8)
	return ok
}
