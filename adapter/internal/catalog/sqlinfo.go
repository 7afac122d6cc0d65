package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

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
func set[T string | bool | int32 | int64 | []string | map[int32][]int32](s *infoSet, id flightsql.SqlInfo, value T) {
	if len(s.requested) == 0 || slices.Contains(s.requested, uint32(id)) {
		s.known = append(s.known, uint32(id))
		s.err = errors.Join(s.err, s.answers.RegisterSqlInfo(id, value))
	}
}

// SQLInfo tells what the server is and what it can do, with every key that JDBC asks for: its version
// 18.3 throws on a missing one. It needs no backend, so it works in a failed transaction and beside
// a running query. A client whose commit and rollback send nothing must not be promised transactions.
func SQLInfo(ctx context.Context, settings backend.Settings, requested []uint32, transactions bool) (Result, error) {
	info := &infoSet{requested: requested}
	setServer(info, settings)
	set(info, flightsql.SqlInfoTransactionsSupported, transactions)
	set(info, flightsql.SqlInfoSavePointsSupported, transactions)
	setSyntax(info)
	setFeatures(info)
	setLimits(info)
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
	const readCommitted = int64(2)

	set(info, flightsql.SqlInfoIdentifierQuoteChar, `"`)
	set(info, flightsql.SqlInfoIdentifierCase, int64(flightsql.SqlCaseSensitivityLowerCase))
	set(info, flightsql.SqlInfoNullOrdering, int64(flightsql.SqlNullOrderingSortHigh))
	set(info, flightsql.SqlInfoSearchStringEscape, `\`)
	set(info, flightsql.SqlInfoExtraNameChars, "$")
	set(info, flightsql.SqlInfoCatalogTerm, "database")
	set(info, flightsql.SqlInfoSchemaTerm, "schema")
	set(info, flightsql.SqlInfoProcedureTerm, "function")
	set(info, flightsql.SqlInfoDefaultTransactionIsolation, readCommitted)
	// These are the reserved words that SQL:2003 does not have.
	set(info, flightsql.SqlInfoKeywords, []string{
		"ANALYSE", "ANALYZE", "CONCURRENTLY", "FREEZE", "ILIKE", "ISNULL", "LIMIT", "NOTNULL", "OFFSET", "RETURNING",
		"VARIADIC", "VERBOSE",
	})

	// These are about the escapes {fn ...} and {call ...}, which nothing here translates.
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoNumericFunctions, flightsql.SqlInfoStringFunctions, flightsql.SqlInfoSystemFunctions,
		flightsql.SqlInfoDateTimeFunctions,
	} {
		set(info, id, []string{})
	}
	set(info, flightsql.SqlInfoSupportsConvert, map[int32][]int32{})
	set(info, flightsql.SqlInfoStoredProceduresSupported, false)
	set(info, flightsql.SqlInfoStoredFunctionsUsingCallSyntaxSupported, false)

	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoDDLCatalog, flightsql.SqlInfoDDLSchema, flightsql.SqlInfoDDLTable, flightsql.SqlInfoCatalogAtStart,
		flightsql.SqlInfoSupportsColumnAliasing, flightsql.SqlInfoNullPlusNullIsNull,
		flightsql.SqlInfoSupportsTableCorrelationNames, flightsql.SqlInfoSupportsExpressionsInOrderBy,
		flightsql.SqlInfoSupportsOrderByUnrelated, flightsql.SqlInfoSupportsLikeEscapeClause,
		flightsql.SqlInfoSupportsNonNullableColumns, flightsql.SqlInfoSupportsIntegrityEnhancementFacility,
		flightsql.SqlInfoSelectForUpdateSupported,
		flightsql.SqlInfoCorrelatedSubqueriesSupported,
		flightsql.SqlInfoBatchUpdatesSupported,
	} {
		set(info, id, true)
	}
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoAllTablesAreASelectable, flightsql.SqlInfoSupportsDifferentTableCorrelationNames,
		flightsql.SqlInfoDataDefinitionCausesTransactionCommit, flightsql.SqlInfoDataDefinitionsInTransactionsIgnored,
		flightsql.SqlInfoNamedParametersSupported, flightsql.SqlInfoLocatorsUpdateCopy,
	} {
		set(info, id, false)
	}
}

// setBits sets the bit that each option's number names.
func setBits[T ~int32](info *infoSet, id flightsql.SqlInfo, options ...T) {
	var mask int32
	for _, option := range options {
		mask |= 1 << option
	}
	set(info, id, mask)
}

func setFeatures(info *infoSet) {
	setBits(info, flightsql.SqlInfoSupportedGroupBy, pb.SqlSupportedGroupBy_SQL_GROUP_BY_UNRELATED,
		pb.SqlSupportedGroupBy_SQL_GROUP_BY_BEYOND_SELECT)
	setBits(info, flightsql.SqlInfoSupportedGrammar, pb.SupportedSqlGrammar_SQL_MINIMUM_GRAMMAR)
	setBits(info, flightsql.SqlInfoANSI92SupportedLevel, pb.SupportedAnsi92SqlGrammarLevel_ANSI92_ENTRY_SQL)
	setBits(info, flightsql.SqlInfoOuterJoinsSupportLevel, pb.SqlOuterJoinsSupportLevel_SQL_LIMITED_OUTER_JOINS,
		pb.SqlOuterJoinsSupportLevel_SQL_FULL_OUTER_JOINS)
	setBits(info, flightsql.SqlInfoSchemasSupportedActions, pb.SqlSupportedElementActions_SQL_ELEMENT_IN_PROCEDURE_CALLS,
		pb.SqlSupportedElementActions_SQL_ELEMENT_IN_INDEX_DEFINITIONS,
		pb.SqlSupportedElementActions_SQL_ELEMENT_IN_PRIVILEGE_DEFINITIONS)
	setBits(info, flightsql.SqlInfoSupportedSubqueries, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_COMPARISONS,
		pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_EXISTS,
		pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_INS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_QUANTIFIEDS)
	setBits(info, flightsql.SqlInfoSupportedUnions, pb.SqlSupportedUnions_SQL_UNION, pb.SqlSupportedUnions_SQL_UNION_ALL)
	setBits(info, flightsql.SqlInfoSupportedTransactionsIsolationlevels,
		pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_READ_UNCOMMITTED,
		pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_READ_COMMITTED,
		pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_REPEATABLE_READ,
		pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_SERIALIZABLE)
	setBits(info, flightsql.SqlInfoSupportedResultSetTypes, pb.SqlSupportedResultSetType_SQL_RESULT_SET_TYPE_FORWARD_ONLY)
	setBits(info, flightsql.SqlInfoSupportedConcurrenciesForResultSetForwardOnly,
		pb.SqlSupportedResultSetConcurrency_SQL_RESULT_SET_CONCURRENCY_READ_ONLY)

	// A statement cannot reach another database, and a result is no cursor.
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoCatalogsSupportedActions, flightsql.SqlInfoSupportedPositionedCommands,
		flightsql.SqlInfoSupportedConcurrenciesForResultSetUnspecified,
		flightsql.SqlInfoSupportedConcurrenciesForResultSetScrollSensitive,
		flightsql.SqlInfoSupportedConcurrenciesForResultSetScrollInsensitive,
	} {
		set(info, id, int32(0))
	}
}

func setLimits(info *infoSet) {
	// Zero is how JDBC and ODBC say that a limit is absent or not known.
	const longestName, longestTargetList, unstated = int64(63), int64(1664), int64(0)

	set(info, flightsql.SqlInfoMaxColumnsInTable, int64(1600))
	set(info, flightsql.SqlInfoMaxColumnsInIndex, int64(32))
	set(info, flightsql.SqlInfoMaxRowSize, int64(1<<30))
	set(info, flightsql.SqlInfoMaxRowSizeIncludesBlobs, true)
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoMaxColumnsInSelect, flightsql.SqlInfoMaxColumnsInGroupBy, flightsql.SqlInfoMaxColumnsInOrderBy,
	} {
		set(info, id, longestTargetList)
	}
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoMaxCatalogNameLen, flightsql.SqlInfoDBSchemaNameLen, flightsql.SqlInfoMaxTableNameLen,
		flightsql.SqlInfoMaxColumnNameLen, flightsql.SqlInfoMaxProcedureNameLen, flightsql.SqlInfoMaxCursorNameLen,
		flightsql.SqlInfoMaxUsernameLen,
	} {
		set(info, id, longestName)
	}
	for _, id := range []flightsql.SqlInfo{
		flightsql.SqlInfoMaxBinaryLiteralLen, flightsql.SqlInfoMaxCharLiteralLen, flightsql.SqlInfoMaxConnections,
		flightsql.SqlInfoMaxIndexLen,
		flightsql.SqlInfoMaxStatementLen, flightsql.SqlInfoMaxStatements, flightsql.SqlInfoMaxTablesInSelect,
	} {
		set(info, id, unstated)
	}
}
