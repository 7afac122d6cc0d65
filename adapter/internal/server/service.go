package server

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/session"
)

// flightService is arrow-go's Flight SQL dispatcher, but for the calls that need the bare stream.
type flightService struct{ flight.FlightServer }

// sqlService answers the dispatcher. What it leaves to BaseServer is Unimplemented.
type sqlService struct{ flightsql.BaseServer }

func newSQLService() *sqlService {
	return &sqlService{flightsql.BaseServer{Alloc: memory.DefaultAllocator}}
}

func newFlightService(service *sqlService) flightService {
	return flightService{flightsql.NewFlightServer(service)}
}

// Handshake has nothing left to do, as the token went out in the headers. It waits for the client
// to finish, because Arrow's C++ client takes an earlier close for a failure.
func (flightService) Handshake(stream flight.FlightService_HandshakeServer) error {
	for {
		if _, err := stream.Recv(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// DoGet streams a statement's result itself. The dispatcher would want it as Go arrays.
func (f flightService) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	statement, err := flightsql.GetStatementQueryTicket(ticket)
	if err != nil {
		return f.FlightServer.DoGet(ticket, stream)
	}
	return fetch(session.ID(statement.GetStatementHandle()), stream)
}

// DoAction keeps a small message from unpacking to much memory, as a list of empty endpoints would.
func (f flightService) DoAction(action *flight.Action, stream flight.FlightService_DoActionServer) error {
	const largestAction = 1 << 20
	if len(action.Body) > largestAction && action.Type != flightsql.CreatePreparedStatementActionType {
		return status.Errorf(codes.ResourceExhausted, "an action without SQL may have %d MiB", largestAction>>20)
	}
	return f.FlightServer.DoAction(action, stream)
}

// ListActions leaves out what the dispatcher lists but this server does not do.
func (flightService) ListActions(_ *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, action := range []string{
		flightsql.CreatePreparedStatementActionType, flightsql.ClosePreparedStatementActionType,
		flightsql.BeginTransactionActionType, flightsql.EndTransactionActionType,
		flightsql.BeginSavepointActionType, flightsql.EndSavepointActionType,
		flight.CancelFlightInfoActionType, flightsql.CancelQueryActionType,
		flight.SetSessionOptionsActionType, flight.GetSessionOptionsActionType, flight.CloseSessionActionType,
	} {
		if err := stream.Send(&flight.ActionType{Type: action}); err != nil {
			return err
		}
	}
	return nil
}
