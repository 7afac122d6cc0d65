package server

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/session"
)

func (*sqlService) CancelFlightInfo(
	ctx context.Context, request *flight.CancelFlightInfoRequest,
) (flight.CancelFlightInfoResult, error) {
	cancelled, err := cancelTicket(ctx, request.GetInfo())
	if cancelled {
		return flight.CancelFlightInfoResult{Status: flight.CancelStatusCancelled}, err
	}
	return flight.CancelFlightInfoResult{Status: flight.CancelStatusNotCancellable}, err
}

func cancelTicket(ctx context.Context, info *flight.FlightInfo) (cancelled bool, err error) {
	if len(info.GetEndpoint()) == 0 || info.Endpoint[0].GetTicket() == nil {
		return false, status.Error(codes.InvalidArgument, "the FlightInfo to cancel is not one of this server's")
	}
	ticket, notStatement := flightsql.GetStatementQueryTicket(info.Endpoint[0].Ticket)
	if notStatement != nil {
		return false, nil
	}
	id := session.ID(ticket.GetStatementHandle())
	owner, err := callerOf(ctx).owner(id, "ticket")
	if err != nil || id == owner.EmptyTicket() {
		return false, err
	}
	return owner.Cancel(ctx, id)
}
