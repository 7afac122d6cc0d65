package frame

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Compression is how a batch's buffers are packed.
type Compression uint8

// The compressions. Arrow's CompressionType counts the two codecs from zero.
const (
	Uncompressed Compression = iota
	LZ4Frame
	Zstd
)

// Span is where a buffer lies in a body.
type Span struct{ Offset, Length int }

// Table is a copy of all that the batch is, but for its body. Join puts the two together again.
func (b Batch) Table() []byte {
	table := make([]byte, 0, 8+len(b.nodes)+len(b.buffers))
	table = binary.LittleEndian.AppendUint32(table, uint32(b.Rows))
	table = binary.LittleEndian.AppendUint32(table, uint32(len(b.nodes)))
	return append(append(table, b.nodes...), b.buffers...)
}

// Join borrows from both its arguments.
func Join(table, body []byte) Batch {
	rows, nodesEnd := int64(binary.LittleEndian.Uint32(table)), 8+binary.LittleEndian.Uint32(table[4:])
	return Batch{Rows: rows, Body: body, nodes: table[8:nodesEnd], buffers: table[nodesEnd:]}
}

// Buffers are the parts of Body, in IPC's order.
func (b Batch) Buffers() [][]byte {
	buffers := make([][]byte, 0, len(b.buffers)/entrySize)
	for table := b.buffers; len(table) > 0; {
		offset, length := consumeEntry(&table)
		buffers = append(buffers, b.Body[offset:offset+length])
	}
	return buffers
}

// Repacked is the same rows in another body, with a span for each of Buffers.
func (b Batch) Repacked(compression Compression, body []byte, spans []Span) Batch {
	b.compression, b.Body, b.buffers = compression, body, make([]byte, 0, len(b.buffers))
	for _, span := range spans {
		b.buffers = binary.LittleEndian.AppendUint64(b.buffers, uint64(span.Offset))
		b.buffers = binary.LittleEndian.AppendUint64(b.buffers, uint64(span.Length))
	}
	return b
}

// Header builds the IPC Message that goes in front of Body. The result is valid until the builder's
// next use. arrow-go's own writer would need arrays, and would copy the body.
func (b Batch) Header(builder *flatbuffers.Builder) []byte {
	// Field numbers and values are from Arrow's Message.fbs.
	const metadataV5, recordBatchHeader = 4, 3

	builder.Reset()
	nodes := prependEntries(builder, b.nodes)
	buffers := prependEntries(builder, b.buffers)

	var compression flatbuffers.UOffsetT
	if b.compression != Uncompressed {
		builder.StartObject(2)
		builder.PrependInt8Slot(0, int8(b.compression-LZ4Frame), 0)
		compression = builder.EndObject()
	}

	builder.StartObject(4)
	builder.PrependUOffsetTSlot(3, compression, 0)
	builder.PrependInt64Slot(0, b.Rows, 0)
	builder.PrependUOffsetTSlot(1, nodes, 0)
	builder.PrependUOffsetTSlot(2, buffers, 0)
	recordBatch := builder.EndObject()

	builder.StartObject(4)
	builder.PrependInt64Slot(3, int64(len(b.Body)), 0)
	builder.PrependUOffsetTSlot(2, recordBatch, 0)
	builder.PrependInt16Slot(0, metadataV5, 0)
	builder.PrependByteSlot(1, recordBatchHeader, 0)
	builder.Finish(builder.EndObject())
	return builder.FinishedBytes()
}

func prependEntries(builder *flatbuffers.Builder, table []byte) flatbuffers.UOffsetT {
	count := len(table) / entrySize
	builder.StartVector(entrySize, count, 8)
	for end := len(table); end > 0; end -= 8 {
		builder.PlaceUint64(binary.LittleEndian.Uint64(table[end-8:]))
	}
	return builder.EndVector(count)
}
