package upload

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"flightbench/adapter/internal/sqlstate"
)

// The limits on what a message's header may claim. arrow-go allocates and recurses on a header's word.
const (
	// largestHeader bounds a header as sent, and again with every shared part counted at each use.
	largestHeader = 16 << 20
	// mostFields counts nested fields too. A statement can have this many parameters.
	mostFields   = 65535
	deepestField = 64
	mostValues   = math.MaxInt32
)

// Field numbers and type numbers from Arrow's Message.fbs and Schema.fbs, whose generated code
// arrow-go keeps to itself.
const (
	messageHeaderType, messageHeader, messageMetadata     = 1, 2, 4
	schemaFields, schemaMetadata                          = 1, 2
	fieldName, fieldTypeType, fieldType                   = 0, 2, 3
	fieldChildren, fieldMetadata                          = 5, 6
	pairKey, pairValue                                    = 0, 1
	batchLength, batchNodes, batchBuffers                 = 0, 1, 2
	batchCompression, batchVariadicCounts                 = 3, 4
	dictionaryID, dictionaryData, dictionaryDelta         = 0, 1, 2
	timestampType, fixedSizeBinaryType, fixedSizeListType = 10, 15, 16
	timestampZone, fixedSize                              = 1, 0

	// An entry is two int64: a node's length and NULL count, or a buffer's offset and length.
	entrySize = 16
	// pairSize is the least that a key and its value take when they share nothing.
	pairSize = 16
)

var (
	errHeaderTooLarge = sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
		"an Arrow message has over %d MiB of names and metadata: send fewer columns, or less metadata", largestHeader>>20)
	errTooManyFields = sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
		"the Arrow schema has over %d fields, counting nested ones: send fewer, or send them as JSON text", mostFields)
	errTooDeep = sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
		"the Arrow schema is nested over %d levels deep: send such values as JSON text", deepestField)
	errTooManyValues = sqlstate.Errorf(sqlstate.ProgramLimitExceeded,
		"an Arrow array has over %d values: send smaller batches", mostValues)
)

func malformed[T any](cause T) error {
	return sqlstate.Errorf(sqlstate.DataException, "the Arrow data is malformed: %v", cause)
}

// header is what an IPC message says of its own cost.
type header struct {
	// decompressed is what its compressed buffers will take together.
	decompressed int64

	isDictionary, isDelta bool
	dictionaryID          int64
}

// headerReader holds what one message's header has claimed so far.
type headerReader struct {
	header
	body              []byte
	fields, textBytes int
}

// readHeader checks every count, depth and size that arrow-go would take on trust.
func readHeader(metadata, body []byte) (_ header, err error) {
	if len(metadata) > largestHeader {
		return header{}, errHeaderTooLarge
	}
	// The flatbuffers package reports an offset outside the message by a panic.
	defer func() {
		if recover() != nil {
			err = malformed("a message's header points outside itself")
		}
	}()
	message := table{flatbuffers.Table{Bytes: slices.Clip(metadata), Pos: flatbuffers.GetUOffsetT(metadata)}}
	reader := headerReader{body: body}
	if err := reader.checkMetadata(message, messageMetadata); err != nil {
		return header{}, err
	}
	switch content := message.child(messageHeader); ipc.MessageType(message.GetByteSlot(slot(messageHeaderType), 0)) {
	case ipc.MessageSchema:
		if err = reader.checkMetadata(content, schemaMetadata); err == nil {
			err = reader.checkFields(content, schemaFields, 1)
		}
	case ipc.MessageRecordBatch:
		err = reader.checkBatch(content)
	case ipc.MessageDictionaryBatch:
		reader.isDictionary, reader.isDelta = true, content.GetBoolSlot(slot(dictionaryDelta), false)
		reader.dictionaryID = content.GetInt64Slot(slot(dictionaryID), 0)
		err = reader.checkBatch(content.child(dictionaryData))
	default:
		err = malformed("a message is not a schema, a dictionary or a record batch")
	}
	return reader.header, err
}

func (r *headerReader) countText(bytes int) error {
	r.textBytes += bytes
	if r.textBytes > largestHeader {
		return errHeaderTooLarge
	}
	return nil
}

func (r *headerReader) checkMetadata(owner table, number flatbuffers.VOffsetT) error {
	for i := range owner.length(number) {
		pair := owner.element(number, i)
		if err := r.countText(pairSize + len(pair.vector(pairKey, 1)) + len(pair.vector(pairValue, 1))); err != nil {
			return err
		}
	}
	return nil
}

// checkFields counts a field as often as it is referred to, so a cycle or a shared child meets a limit.
func (r *headerReader) checkFields(parent table, number flatbuffers.VOffsetT, depth int) error {
	count := parent.length(number)
	r.fields += count
	switch {
	case r.fields > mostFields:
		return errTooManyFields
	case count > 0 && depth > deepestField:
		return errTooDeep
	}
	for i := range count {
		if err := r.checkField(parent.element(number, i), depth); err != nil {
			return err
		}
	}
	return nil
}

func (r *headerReader) checkField(field table, depth int) error {
	text := len(field.vector(fieldName, 1))
	switch field.GetByteSlot(slot(fieldTypeType), 0) {
	case timestampType:
		text += len(field.child(fieldType).vector(timestampZone, 1))
	case fixedSizeBinaryType, fixedSizeListType:
		if dataType := field.child(fieldType); dataType.GetInt32Slot(slot(fixedSize), 0) < 0 {
			return malformed("a type has a negative size")
		}
	}
	if err := r.countText(text); err != nil {
		return err
	}
	if err := r.checkMetadata(field, fieldMetadata); err != nil {
		return err
	}
	return r.checkFields(field, fieldChildren, depth+1)
}

func (r *headerReader) checkBatch(batch table) error {
	if batch.GetUint64Slot(slot(batchLength), 0) > mostValues {
		return errTooManyValues
	}
	for node := range slices.Chunk(batch.vector(batchNodes, entrySize), entrySize) {
		if length, _ := readEntry(node); length > mostValues {
			return errTooManyValues
		}
	}
	for count := range slices.Chunk(batch.vector(batchVariadicCounts, 8), 8) {
		if binary.LittleEndian.Uint64(count) > uint64(batch.length(batchBuffers)) {
			return malformed("a column claims more buffers than its message has")
		}
	}
	compressed := batch.Offset(slot(batchCompression)) != 0
	size, total := uint64(len(r.body)), uint64(0)
	for buffer := range slices.Chunk(batch.vector(batchBuffers, entrySize), entrySize) {
		offset, length := readEntry(buffer)
		if length == 0 {
			continue
		}
		total += length
		if length > size || offset > size-length || total > size || compressed && length < 8 {
			return malformed("a message's body is shorter than its buffers")
		}
		if compressed {
			// A buffer starts with its full size, or with -1 if it is not compressed. The cap keeps
			// the sum from overflowing.
			r.decompressed += min(max(int64(binary.LittleEndian.Uint64(r.body[offset:])), 0), math.MaxUint32)
		}
	}
	return nil
}

// readEntry makes a negative number a huge one, which no limit lets through.
func readEntry(entry []byte) (first, second uint64) {
	return binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])
}
