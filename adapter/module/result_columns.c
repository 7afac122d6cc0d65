/*
 * What a statement says of its result's columns, beyond their types.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "commands/prepare.h"
#include "parser/parsetree.h"
#include "tcop/pquery.h"
#include "utils/syscache.h"

#include "arrow_flight_sql.h"
#include "numeric_scale.h"
#include "result_columns.h"

/* Returns NULL for a utility statement, such as FETCH. Rules may have added other queries. */
static Query *
result_query(const CachedPlanSource *source)
{
	ListCell *cell;

	foreach (cell, source->query_list)
	{
		Query *query = lfirst_node(Query, cell);

		if (query->canSetTag && query->commandType != CMD_UTILITY)
			return query;
	}
	return NULL;
}

static int
result_declared_dimensions(const TargetEntry *target)
{
	HeapTuple tuple = SearchSysCache2(ATTNUM, ObjectIdGetDatum(target->resorigtbl),
									  Int16GetDatum(target->resorigcol));
	int dimensions;

	if (!HeapTupleIsValid(tuple))
		return 0;
	dimensions = ((Form_pg_attribute) GETSTRUCT(tuple))->attndims;
	ReleaseSysCache(tuple);
	return dimensions;
}

TupleDesc
afs_statement_columns(const CachedPlanSource *source, TupleDesc columns)
{
	Query *query = result_query(source);
	TupleDesc copy;
	List *targets;

	if (query == NULL)
		return columns;
	targets = query->commandType == CMD_SELECT ? query->targetList : query->returningList;
	copy = CreateTupleDescCopy(columns);
	for (int i = 0; i < copy->natts && i < list_length(targets); i++)
	{
		Form_pg_attribute column = TupleDescAttr(copy, i);
		const TargetEntry *target = list_nth(targets, i);

		if (column->atttypid == NUMERICOID && column->atttypmod < 0 && !afs_numeric_as_float)
			column->atttypmod = afs_numeric_typmod_of(query, target->resno);
		else if (column->attlen < 0 && OidIsValid(target->resorigtbl))
			column->attndims = result_declared_dimensions(target);
	}
	return copy;
}

TupleDesc
afs_portal_columns(TupleDesc columns)
{
	const char *name = ActivePortal->prepStmtName;
	PreparedStatement *statement = name != NULL ? FetchPreparedStatement(name, false) : NULL;

	return statement != NULL ? afs_statement_columns(statement->plansource, columns) : columns;
}
