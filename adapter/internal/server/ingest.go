package server

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/ingest"
)

func (*sqlService) DoPutCommandStatementIngest(
	ctx context.Context, command flightsql.StatementIngest, records flight.MessageReader,
) (rows int64, err error) {
	schema, err := streamSchema(records)
	if err != nil {
		return 0, err
	}
	in, err := targetOf(ctx, command)
	if err != nil {
		return 0, err
	}
	err = in.Use(ctx, in.scope, func(ctx context.Context, conn *backend.Conn) error {
		if catalog := command.GetCatalog(); catalog != "" && catalog != in.Database() {
			return status.Errorf(codes.InvalidArgument,
				"the session is in catalog %q, not %q: set the catalog option first", in.Database(), catalog)
		}
		rows, err = ingest.Run(ctx, conn, command, schema, records)
		return err
	})
	return rows, err
}
