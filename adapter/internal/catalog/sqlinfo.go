package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"

	"flightbench/adapter/internal/backend"
	"flightbench/adapter/internal/config"
)

// infoSet lets arrow-go build SqlInfo's union, and is also the request for what it holds.
type infoSet struct {
	answers   flightsql.BaseServer
	requested []uint32
	known     []uint32
	err       error
}

func (s *infoSet) GetInfo() []uint32 { return s.known }

// set skips what was not asked for. What is asked for but never set is left out, as Flight SQL says.
func set[T string | bool | int32 | int64](s *infoSet, id flightsql.SqlInfo, value T) {
	if len(s.requested) == 0 || slices.Contains(s.requested, uint32(id)) {
		s.known = append(s.known, uint32(id))
		s.err = errors.Join(s.err, s.answers.RegisterSqlInfo(id, value))
	}
}

// SQLInfo tells what the server is and what it can do. It needs no backend, so it works in a failed
// transaction and beside a running query.
func SQLInfo(ctx context.Context, settings backend.Settings, requested []uint32) (Result, error) {
	info := &infoSet{requested: requested}
	setServer(info, settings)
	setSyntax(info)
	if info.err != nil || len(info.known) == 0 {
		return Result{Schema: schema_ref.SqlInfo}, info.err
	}
	schema, chunks, err := info.answers.DoGetSqlInfo(ctx, info)
	if err != nil {
		return Result{}, err
	}
	result := Result{Schema: schema}
	for chunk := range chunks {
		result.Batches = append(result.Batches, chunk.Data)
	}
	return result, ctx.Err()
}

func setServer(info *infoSet, settings backend.Settings) {
	set(info, flightsql.SqlInfoFlightSqlServerName, "PostgreSQL with flightbench's arrow_flight_sql "+config.Version)
	set(info, flightsql.SqlInfoFlightSqlServerVersion, settings.ServerVersion)
	set(info, flightsql.SqlInfoFlightSqlServerArrowVersion, arrow.PkgVersion)
	set(info, flightsql.SqlInfoFlightSqlServerReadOnly, settings.HotStandby)
	set(info, flightsql.SqlInfoFlightSqlServerSql, true)
	set(info, flightsql.SqlInfoFlightSqlServerSubstrait, false)
	set(info, flightsql.SqlInfoFlightSqlServerTransaction, int32(flightsql.SqlTransactionSavepoint))
	set(info, flightsql.SqlInfoFlightSqlServerCancel, true)
	set(info, flightsql.SqlInfoFlightSqlServerBulkIngestion, true)
	set(info, flightsql.SqlInfoFlightSqlServerIngestTransactionsSupported, true)
}

func setSyntax(info *infoSet) {
	const longestName, readCommitted = int64(63), int64(2)

	set(info, flightsql.SqlInfoIdentifierQuoteChar, `"`)
	set(info, flightsql.SqlInfoIdentifierCase, int64(flightsql.SqlCaseSensitivityLowerCase))
	set(info, flightsql.SqlInfoNullOrdering, int64(flightsql.SqlNullOrderingSortHigh))
	set(info, flightsql.SqlInfoSearchStringEscape, `\`)
	set(info, flightsql.SqlInfoExtraNameChars, "$")
	set(info, flightsql.SqlInfoCatalogTerm, "database")
	set(info, flightsql.SqlInfoSchemaTerm, "schema")
	set(info, flightsql.SqlInfoProcedureTerm, "function")
	set(info, flightsql.SqlInfoDefaultTransactionIsolation, readCommitted)
	set(info, flightsql.SqlInfoMaxColumnsInTable, int64(1600))
	set(info, flightsql.SqlInfoMaxColumnsInSelect, int64(1664))

	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoMaxCatalogNameLen, flightsql.SqlInfoDBSchemaNameLen, flightsql.SqlInfoMaxTableNameLen,
		flightsql.SqlInfoMaxColumnNameLen, flightsql.SqlInfoMaxProcedureNameLen, flightsql.SqlInfoMaxCursorNameLen,
		flightsql.SqlInfoMaxUsernameLen,
	} {
		set(info, id, longestName)
	}
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoDDLCatalog, flightsql.SqlInfoDDLSchema, flightsql.SqlInfoDDLTable, flightsql.SqlInfoCatalogAtStart,
		flightsql.SqlInfoSupportsColumnAliasing, flightsql.SqlInfoNullPlusNullIsNull,
		flightsql.SqlInfoSupportsTableCorrelationNames, flightsql.SqlInfoSupportsExpressionsInOrderBy,
		flightsql.SqlInfoSupportsOrderByUnrelated, flightsql.SqlInfoSupportsLikeEscapeClause,
		flightsql.SqlInfoSupportsNonNullableColumns, flightsql.SqlInfoSupportsIntegrityEnhancementFacility,
		flightsql.SqlInfoSelectForUpdateSupported, flightsql.SqlInfoStoredProceduresSupported,
		flightsql.SqlInfoCorrelatedSubqueriesSupported, flightsql.SqlInfoTransactionsSupported,
		flightsql.SqlInfoBatchUpdatesSupported, flightsql.SqlInfoSavePointsSupported,
	} {
		set(info, id, true)
	}
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoAllTablesAreASelectable, flightsql.SqlInfoSupportsDifferentTableCorrelationNames,
		flightsql.SqlInfoDataDefinitionCausesTransactionCommit, flightsql.SqlInfoDataDefinitionsInTransactionsIgnored,
		flightsql.SqlInfoNamedParametersSupported,
	} {
		set(info, id, false)
	}
}
