package server

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"flightbench/adapter/internal/compress"
	"flightbench/adapter/internal/frame"
	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/slots"
)

const compressionHeader = "x-flight-sql-compression"

var noColumns = &frame.Description{}

// resultStream is a statement.Reader that writes to a DoGet.
type resultStream struct {
	stream  flight.FlightService_DoGetServer
	owner   *session.Session
	builder flatbuffers.Builder
	// compressor, if set, comes between Batch and send.
	compressor *compress.Stream
}

func (r *resultStream) Schema(columns *frame.Description) error {
	return r.stream.Send(&flight.FlightData{DataHeader: columns.SchemaHeader()})
}

func (r *resultStream) Batch(batch frame.Batch, body mem.Buffer) error {
	if r.compressor != nil {
		return r.compressor.Send(batch, body)
	}
	return r.send(batch, body)
}

// send puts FlightData's framing in front of the backend's own bytes.
func (r *resultStream) send(batch frame.Batch, body mem.Buffer) error {
	const framing = 16
	header := batch.Header(&r.builder)
	front := make([]byte, 0, len(header)+framing)
	front = protowire.AppendBytes(protowire.AppendTag(front, dataHeaderField, protowire.BytesType), header)
	front = protowire.AppendVarint(protowire.AppendTag(front, dataBodyField, protowire.BytesType), uint64(body.Len()))
	r.owner.CountSent(batch.Rows, int64(len(front)+body.Len()))
	return r.stream.SendMsg(encodedMessage{mem.SliceBuffer(front), body})
}

// compressionOf prefers the call's header to the session's setting.
func compressionOf(ctx context.Context, owner *session.Session) (compress.Mode, error) {
	mode, err := compress.ParseMode(cmp.Or(lastHeader(ctx, compressionHeader), owner.Settings().Compression))
	if err != nil {
		return mode, status.Errorf(codes.InvalidArgument, "in the header %s, %v", compressionHeader, err)
	}
	return mode, nil
}

func fetch(id session.ID, stream flight.FlightService_DoGetServer) error {
	ctx := stream.Context()
	owner, err := callerOf(ctx).owner(id, "ticket")
	if err != nil {
		return err
	}
	reader := &resultStream{stream: stream, owner: owner}
	if id == owner.EmptyTicket() {
		return reader.Schema(noColumns)
	}
	mode, err := compressionOf(ctx, owner)
	if err != nil {
		return err
	}
	if mode != compress.Off {
		reader.compressor = compress.NewStream(mode, connectionOf(ctx).link, reader.send)
	}
	err = owner.Fetch(ctx, id, reader)
	if reader.compressor != nil {
		err = cmp.Or(err, reader.compressor.Close())
	}
	if ctx.Err() != nil {
		slots.Reclaim()
	}
	return err
}
