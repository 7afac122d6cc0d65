/*
 * Tells pure reads from statements that could write.
 *
 * A pure read stops when its reader goes away, and any other statement runs to its end. So a
 * statement counts as a pure read only if nothing that it calls could write.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "commands/prepare.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "effect.h"

/* How the names begin of the built-in functions that are volatile, yet leave nothing behind. */
static const char *const harmless_prefixes[] = {
	"array_sample", "array_shuffle", "clock_timestamp", "gen_random_uuid",
	"pg_sleep",     "random",        "timeofday",       "uuidv",
};

/* The planner adds a call's default arguments, so the query does not show them. */
static bool
effect_has_computed_default(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	List *defaults = NIL;
	ListCell *cell;
	Datum stored;
	bool is_null;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	stored = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_proargdefaults, &is_null);
	if (!is_null)
		defaults = castNode(List, stringToNode(TextDatumGetCString(stored)));
	ReleaseSysCache(tuple);

	foreach (cell, defaults)
		if (!IsA(lfirst(cell), Const))
			return true;
	return false;
}

/*
 * PostgreSQL requires a function that writes, even through another, to be parallel unsafe. Its
 * volatility says less: a stable function may call a volatile one. Some functions that act in other
 * ways are parallel restricted, like dblink_exec, or if built in even safe, like
 * pg_terminate_backend.
 */
static bool
effect_function_may_write(Oid function, void *context pg_attribute_unused())
{
	const char *name;

	if (function >= FirstGenbkiObjectId)
		return func_parallel(function) != PROPARALLEL_SAFE || effect_has_computed_default(function);
	if (func_volatile(function) != PROVOLATILE_VOLATILE)
		return false;

	name = get_func_name(function);
	for (size_t i = 0; i < lengthof(harmless_prefixes); i++)
		if (strncmp(name, harmless_prefixes[i], strlen(harmless_prefixes[i])) == 0)
			return false;
	return true;
}

/* Making a value of a user's domain, also inside an array or a row, runs the domain's checks. */
static bool
effect_type_has_checks(Oid type)
{
	TupleDesc fields;
	bool found = false;

	if (type < FirstNormalObjectId)
		return false;
	check_stack_depth();
	if (DomainHasConstraints(type))
		return true;
	type = getBaseType(type);
	if (type_is_array(type))
		return effect_type_has_checks(get_element_type(type));
	if ((fields = lookup_rowtype_tupdesc_noerror(type, -1, true)) == NULL)
		return false;
	for (int i = 0; i < fields->natts && !found; i++)
		found = effect_type_has_checks(TupleDescAttr(fields, i)->atttypid);
	ReleaseTupleDesc(fields);
	return found;
}

static List *
effect_types_made_by(Node *node)
{
	switch (nodeTag(node))
	{
		case T_CoerceToDomain:
		case T_CoerceViaIO:
		case T_FuncExpr:
			return list_make1_oid(exprType(node));
		case T_RangeTblFunction:
			return ((RangeTblFunction *) node)->funccoltypes;
		case T_TableFunc:
			return ((TableFunc *) node)->coltypes;
		default:
			return NIL;
	}
}

static bool
effect_may_write(Node *node, void *context)
{
	ListCell *cell;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return ((Query *) node)->rowMarks != NIL ||
			   query_tree_walker((Query *) node, effect_may_write, context, 0);
	foreach (cell, effect_types_made_by(node))
		if (effect_type_has_checks(lfirst_oid(cell)))
			return true;
	return check_functions_in_node(node, effect_function_may_write, context) ||
		   expression_tree_walker(node, effect_may_write, context);
}

static bool
effect_utility_only_reads(Node *statement)
{
	PreparedStatement *prepared;

	switch (nodeTag(statement))
	{
		case T_VariableShowStmt:
			return true;
		case T_ExplainStmt:
			return afs_is_pure_read(
				QueryRewrite(castNode(Query, copyObjectImpl(((ExplainStmt *) statement)->query))));
		case T_ExecuteStmt:
			prepared = FetchPreparedStatement(((ExecuteStmt *) statement)->name, false);
			/* The gateway's own statement could be this very EXECUTE. */
			return prepared != NULL && prepared->from_sql && prepared->plansource->is_valid &&
				   ((ExecuteStmt *) statement)->params == NIL &&
				   afs_is_pure_read(prepared->plansource->query_list);
		default:
			return false;
	}
}

static bool
effect_only_reads(Query *query)
{
	if (query->commandType == CMD_UTILITY)
		return effect_utility_only_reads(query->utilityStmt);
	return query->commandType == CMD_SELECT && !query->hasModifyingCTE &&
		   !effect_may_write((Node *) query, NULL);
}

bool
afs_is_pure_read(List *queries)
{
	ListCell *cell;

	foreach (cell, queries)
		if (!effect_only_reads(lfirst_node(Query, cell)))
			return false;
	return true;
}
