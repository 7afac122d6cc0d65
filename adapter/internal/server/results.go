package server

import (
	"github.com/apache/arrow-go/v18/arrow/flight"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"flightbench/adapter/internal/frame"
)

// resultStream is a backend.Sink that writes to a DoGet.
type resultStream struct {
	stream  flight.FlightService_DoGetServer
	builder flatbuffers.Builder
}

func (r *resultStream) Begin(columns *frame.Description) error {
	return r.stream.Send(&flight.FlightData{DataHeader: columns.SchemaHeader()})
}

// Batch puts FlightData's framing in front of the backend's own bytes.
func (r *resultStream) Batch(batch frame.Batch, body mem.Buffer) error {
	const framing = 16
	header := batch.Header(&r.builder)
	front := make([]byte, 0, len(header)+framing)
	front = protowire.AppendBytes(protowire.AppendTag(front, dataHeaderField, protowire.BytesType), header)
	front = protowire.AppendVarint(protowire.AppendTag(front, dataBodyField, protowire.BytesType), uint64(body.Len()))
	return r.stream.SendMsg(encodedMessage{mem.SliceBuffer(front), body})
}
