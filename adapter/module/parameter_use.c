/*
 * What a statement does with each of its parameters.
 *
 * The gateway gives a parameter that is only stored its column's type, so that a value which does
 * not fit is refused, and not rounded. JDBC must be told a scale, which parameters do not have.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "parameter_use.h"
#include "types.h"

/* Returns NULL if the node is no parameter. */
static ParameterUse *
use_of(ParameterUse *uses, Node *node)
{
	Param *param = (Param *) node;

	return IsA(node, Param) && param->paramkind == PARAM_EXTERN ? &uses[param->paramid - 1] : NULL;
}

static int
use_scale_of(int32 typmod)
{
	return afs_arrow_type(NUMERICOID, typmod)->scale;
}

static void
use_note_scale(ParameterUse *uses, Node *node, int32 typmod)
{
	ParameterUse *use = use_of(uses, node);

	if (use != NULL && exprType(node) == NUMERICOID && typmod >= VARHDRSZ)
		use->scale = use_scale_of(typmod);
}

static void
use_note_column(ParameterUse *use, Node *parameter, Node *value)
{
	Oid type = exprType(parameter);
	int32 typmod = exprTypmod(value);

	use->stored++;
	if ((type == NUMERICOID || type == NUMERICARRAYOID) && exprType(value) == type &&
		typmod >= VARHDRSZ && (use->typmod < 0 || use_scale_of(typmod) < use_scale_of(use->typmod)))
		use->typmod = typmod;
}

/* The values are target entries, or bare expressions. */
static void
use_note_stored(ParameterUse *uses, List *values)
{
	ListCell *cell;

	foreach (cell, values)
	{
		Node *value = lfirst(cell);
		Node *bare;
		ParameterUse *use;

		if (IsA(value, TargetEntry))
			value = (Node *) ((TargetEntry *) value)->expr;
		bare = strip_implicit_coercions(value);
		if ((use = use_of(uses, bare)) != NULL)
			use_note_column(use, bare, value);
	}
}

static void
use_note_write(ParameterUse *uses, Query *query)
{
	ListCell *table;
	ListCell *row;
	ListCell *action;

	use_note_stored(uses, query->targetList);
	if (query->onConflict != NULL)
		use_note_stored(uses, query->onConflict->onConflictSet);
	foreach (action, query->mergeActionList)
		use_note_stored(uses, lfirst_node(MergeAction, action)->targetList);
	foreach (table, query->rtable)
		foreach (row, lfirst_node(RangeTblEntry, table)->values_lists)
			use_note_stored(uses, lfirst(row));
}

/* The operands of a comparison, a sum or a difference usually have the same scale. */
static bool
use_joins_like_values(const OpExpr *operation)
{
	return list_length(operation->args) == 2 &&
		   (operation->opresulttype == BOOLOID || operation->opfuncid == F_NUMERIC_ADD ||
			operation->opfuncid == F_NUMERIC_SUB);
}

static bool
use_walk(Node *node, void *uses)
{
	int32 typmod;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		Query *query = (Query *) node;

		if (query->commandType == CMD_INSERT || query->commandType == CMD_UPDATE ||
			query->commandType == CMD_MERGE)
			use_note_write(uses, query);
		return query_tree_walker(query, use_walk, uses, 0);
	}

	if (use_of(uses, node) != NULL)
		use_of(uses, node)->count++;
	else if (IsA(node, FuncExpr) && exprIsLengthCoercion(node, &typmod))
		use_note_scale(uses, linitial(((FuncExpr *) node)->args), typmod);
	else if (IsA(node, OpExpr) && use_joins_like_values((OpExpr *) node))
	{
		Node *left = linitial(((OpExpr *) node)->args);
		Node *right = lsecond(((OpExpr *) node)->args);

		use_note_scale(uses, left, exprTypmod(right));
		use_note_scale(uses, right, exprTypmod(left));
	}
	return expression_tree_walker(node, use_walk, uses);
}

ParameterUse *
afs_parameter_uses(List *queries, int parameter_count)
{
	ParameterUse *uses = palloc(parameter_count * sizeof(ParameterUse));

	for (int i = 0; i < parameter_count; i++)
		uses[i] = (ParameterUse){.scale = -1, .typmod = -1};
	if (parameter_count > 0)
		(void) use_walk((Node *) queries, uses);
	return uses;
}
