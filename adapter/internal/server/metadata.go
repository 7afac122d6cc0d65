package server

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/catalog"
	"flightbench/adapter/internal/session"
)

type chunks = <-chan flight.StreamChunk

// metadataInfo gives the command back as its own ticket. It holds nothing, and is answered with the
// privileges of whoever fetches it.
func metadataInfo(descriptor *flight.FlightDescriptor, schema *arrow.Schema) (*flight.FlightInfo, error) {
	return flightInfo(descriptor, flight.SerializeSchema(schema, memory.DefaultAllocator), descriptor.Cmd), nil
}

func answer(result catalog.Result, err error) (*arrow.Schema, chunks, error) {
	stream := make(chan flight.StreamChunk, len(result.Batches))
	for _, batch := range result.Batches {
		stream <- flight.StreamChunk{Data: batch}
	}
	close(stream)
	return result.Schema, stream, err
}

type catalogRead func(context.Context, *backend.Conn) (catalog.Result, error)

func lookUp(ctx context.Context, read catalogRead) (*arrow.Schema, chunks, error) {
	var result catalog.Result
	err := callerOf(ctx).Read(ctx, session.Scope{}, func(ctx context.Context, conn *backend.Conn) (err error) {
		result, err = read(ctx, conn)
		return err
	})
	return answer(result, err)
}

func (*sqlService) GetFlightInfoSqlInfo(
	_ context.Context, _ flightsql.GetSqlInfo, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.SqlInfo)
}

func (*sqlService) DoGetSqlInfo(ctx context.Context, request flightsql.GetSqlInfo) (*arrow.Schema, chunks, error) {
	return answer(catalog.SQLInfo(ctx, callerOf(ctx).Settings(), request.GetInfo(), !isJava(ctx)))
}

func (*sqlService) GetFlightInfoTableTypes(
	_ context.Context, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.TableTypes)
}

func (*sqlService) DoGetTableTypes(context.Context) (*arrow.Schema, chunks, error) {
	return answer(catalog.TableTypes())
}

func (*sqlService) GetFlightInfoCatalogs(
	_ context.Context, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.Catalogs)
}

func (*sqlService) DoGetCatalogs(ctx context.Context) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, catalog.Catalogs)
}

func (*sqlService) GetFlightInfoSchemas(
	_ context.Context, _ flightsql.GetDBSchemas, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.DBSchemas)
}

func (*sqlService) DoGetDBSchemas(ctx context.Context, filter flightsql.GetDBSchemas) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, func(ctx context.Context, conn *backend.Conn) (catalog.Result, error) {
		return catalog.Schemas(ctx, conn, filter)
	})
}

func (*sqlService) GetFlightInfoTables(
	_ context.Context, filter flightsql.GetTables, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	if filter.GetIncludeSchema() {
		return metadataInfo(descriptor, schema_ref.TablesWithIncludedSchema)
	}
	return metadataInfo(descriptor, schema_ref.Tables)
}

func (*sqlService) DoGetTables(ctx context.Context, filter flightsql.GetTables) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, func(ctx context.Context, conn *backend.Conn) (catalog.Result, error) {
		return catalog.Tables(ctx, conn, filter)
	})
}

func (*sqlService) GetFlightInfoPrimaryKeys(
	_ context.Context, _ flightsql.TableRef, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.PrimaryKeys)
}

func (*sqlService) DoGetPrimaryKeys(ctx context.Context, table flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, func(ctx context.Context, conn *backend.Conn) (catalog.Result, error) {
		return catalog.PrimaryKeys(ctx, conn, table)
	})
}

func (*sqlService) GetFlightInfoImportedKeys(
	_ context.Context, _ flightsql.TableRef, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.ImportedKeys)
}

func (*sqlService) DoGetImportedKeys(ctx context.Context, table flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, func(ctx context.Context, conn *backend.Conn) (catalog.Result, error) {
		return catalog.ForeignKeys(ctx, conn, nil, &table)
	})
}

func (*sqlService) GetFlightInfoExportedKeys(
	_ context.Context, _ flightsql.TableRef, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.ExportedKeys)
}

func (*sqlService) DoGetExportedKeys(ctx context.Context, table flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, func(ctx context.Context, conn *backend.Conn) (catalog.Result, error) {
		return catalog.ForeignKeys(ctx, conn, &table, nil)
	})
}

func (*sqlService) GetFlightInfoCrossReference(
	_ context.Context, _ flightsql.CrossTableRef, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.CrossReference)
}

func (*sqlService) DoGetCrossReference(
	ctx context.Context, tables flightsql.CrossTableRef,
) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, func(ctx context.Context, conn *backend.Conn) (catalog.Result, error) {
		return catalog.ForeignKeys(ctx, conn, &tables.PKRef, &tables.FKRef)
	})
}

func (*sqlService) GetFlightInfoXdbcTypeInfo(
	_ context.Context, _ flightsql.GetXdbcTypeInfo, descriptor *flight.FlightDescriptor,
) (*flight.FlightInfo, error) {
	return metadataInfo(descriptor, schema_ref.XdbcTypeInfo)
}

func (*sqlService) DoGetXdbcTypeInfo(
	ctx context.Context, filter flightsql.GetXdbcTypeInfo,
) (*arrow.Schema, chunks, error) {
	return lookUp(ctx, func(ctx context.Context, conn *backend.Conn) (catalog.Result, error) {
		return catalog.TypeInfo(ctx, conn, filter.GetDataType())
	})
}
