package server

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/ingest"
	"flightbench/adapter/internal/session"
)

func (*sqlService) DoPutCommandStatementIngest(ctx context.Context, command flightsql.StatementIngest, records flight.MessageReader) (rows int64, err error) {
	schema, err := streamSchema(records)
	if err != nil {
		return 0, err
	}
	err = use(ctx, command, func(owner *session.Session, conn *backend.Conn) error {
		if catalog := command.GetCatalog(); catalog != "" && catalog != owner.Database() {
			return status.Errorf(codes.InvalidArgument, "the session is in catalog %q, not %q: set the catalog option first", owner.Database(), catalog)
		}
		rows, err = ingest.Run(ctx, conn, command, schema, records)
		return err
	})
	return rows, err
}
