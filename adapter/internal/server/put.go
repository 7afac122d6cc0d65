package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightbench/adapter/internal/upload"
)

// puttingService reads a DoPut within the server's memory budget. The dispatcher's own reader would
// keep each batch until the next had arrived, so that streams could not take turns.
type puttingService struct {
	flight.FlightServer
	handlers flightsql.Server
	server   *Server
}

func (p puttingService) DoPut(stream flight.FlightService_DoPutServer) error {
	ctx := stream.Context()
	records, err := upload.Open(ctx, incoming{stream}, &p.server.budget, *p.server.uploadLimits.Load())
	if err != nil {
		return err
	}
	defer records.Close()
	command, err := unpack(records.LatestFlightDescriptor().GetCmd())
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "the descriptor holds no Flight SQL command: %v", err)
	}

	var rows int64
	switch command := command.(type) {
	case *flightpb.CommandStatementUpdate:
		rows, err = p.handlers.DoPutCommandStatementUpdate(ctx, command)
	case *flightpb.CommandPreparedStatementUpdate:
		rows, err = p.handlers.DoPutPreparedStatementUpdate(ctx, command, records)
	case *flightpb.CommandStatementIngest:
		// arrow-go's client expects a count even before an error.
		rows, err = p.handlers.DoPutCommandStatementIngest(ctx, command, records)
		return cmp.Or(err, sendPutResult(stream, &flightpb.DoPutUpdateResult{RecordCount: rows}))
	case *flightpb.CommandPreparedStatementQuery:
		handle, err := p.handlers.DoPutPreparedStatementQuery(ctx, command, records, nil)
		if err != nil {
			return err
		}
		return sendPutResult(stream, &flightpb.DoPutPreparedStatementResult{PreparedStatementHandle: handle})
	default:
		err = status.Error(codes.Unimplemented, "Substrait plans are not supported: send SQL")
	}
	if err != nil {
		return err
	}
	return sendPutResult(stream, &flightpb.DoPutUpdateResult{RecordCount: rows})
}

// unpack takes only a DoPut's own commands, whose size in memory is about that on the wire.
func unpack(encoded []byte) (proto.Message, error) {
	var packed anypb.Any
	if err := proto.Unmarshal(encoded, &packed); err != nil {
		return nil, err
	}
	for _, command := range []proto.Message{
		new(flightpb.CommandPreparedStatementQuery), new(flightpb.CommandPreparedStatementUpdate),
		new(flightpb.CommandStatementUpdate), new(flightpb.CommandStatementIngest),
		new(flightpb.CommandStatementSubstraitPlan),
	} {
		if packed.MessageIs(command) {
			return command, packed.UnmarshalTo(command)
		}
	}
	return nil, fmt.Errorf("%.100q is no command for a DoPut", packed.MessageName())
}

func sendPutResult(stream flight.FlightService_DoPutServer, result proto.Message) error {
	encoded, err := proto.Marshal(result)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: encoded})
}

// streamSchema reads a DoPut's schema. A stream that ends before one has no columns.
func streamSchema(records flight.MessageReader) (*arrow.Schema, error) {
	if schema := records.Schema(); schema != nil {
		return schema, nil
	}
	if err := records.Err(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return arrow.NewSchema(nil, nil), nil
}
