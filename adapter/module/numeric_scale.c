/*
 * The scale that a numeric result column has by PostgreSQL's own rules.
 *
 * PostgreSQL gives sum(price) no typmod, though each of its values has the scale of price. An Arrow
 * decimal needs its scale before the first row, so the scale is worked out here from the
 * expression. The precision is only a generous choice. A value that does not fit is an error in
 * decimal.c, so a mistake here cannot round anything.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "numeric_scale.h"
#include "types.h"

/* The chosen precision leaves room for this many digits before the point, as any bigint needs. */
#define WHOLE_DIGITS 20
#define UNKNOWN_SCALE 1000

/* What is known of all the values of an expression. */
typedef struct Digits
{
	int scale; /* no value has more decimal places */
	bool wide; /* an operand has more digits than a decimal128 */
} Digits;

static const Digits unknown = {.scale = UNKNOWN_SCALE};
static const Digits whole = {.scale = 0};

/* A query, and those that its outer references lead to. */
typedef struct Scope
{
	Query *query;
	const struct Scope *outer;
	HTAB *known_columns;
} Scope;

/* Without these, subqueries that each use a column twice would take exponential time. */
typedef struct KnownColumn
{
	struct
	{
		const RangeTblEntry *table;
		intptr_t column;
	} key;
	Digits digits;
} KnownColumn;

static Digits digits_of(Node *node, const Scope *scope);
static Digits digits_of_table_column(const Scope *scope, int table_index, AttrNumber column);

static Digits
digits_of_either(Digits a, Digits b)
{
	return (Digits){Max(a.scale, b.scale), a.wide || b.wide};
}

static Digits
digits_of_any(List *expressions, const Scope *scope)
{
	Digits digits = whole;
	ListCell *cell;

	foreach (cell, expressions)
		digits = digits_of_either(digits, digits_of(lfirst(cell), scope));
	return digits;
}

static Digits
digits_of_typmod(int32 typmod)
{
	const ArrowType *type = afs_arrow_type(NUMERICOID, typmod);
	int scale = Max(type->scale, 0);
	int digits = type->precision - type->scale + scale;

	return digits > DECIMAL256_DIGITS ? unknown : (Digits){scale, digits > DECIMAL128_DIGITS};
}

static Digits
digits_of_constant(const Const *constant)
{
	const char *text;
	const char *point;
	size_t whole_length;

	if (constant->constisnull)
		return whole;
	text = DatumGetCString(DirectFunctionCall1(numeric_out, constant->constvalue));
	text += text[0] == '-';
	whole_length = strspn(text, "0123456789");
	point = text + whole_length;
	/* NaN and Infinity have no digits. */
	if (whole_length == 0 || whole_length > WHOLE_DIGITS)
		return unknown;
	return (Digits){.scale = *point == '.' ? (int) strlen(point + 1) : 0};
}

static Const *
digits_constant_argument(List *arguments, int index)
{
	Const *argument = list_nth(arguments, index);

	return IsA(argument, Const) && !argument->constisnull ? argument : NULL;
}

static Digits
digits_of_rounding(List *arguments, const Scope *scope)
{
	Const *places = list_length(arguments) > 1 ? digits_constant_argument(arguments, 1) : NULL;

	if (list_length(arguments) > 1 && places == NULL)
		return unknown;
	return (Digits){
		.scale = places != NULL ? Min(Max(DatumGetInt32(places->constvalue), 0), UNKNOWN_SCALE) : 0,
		.wide = digits_of(linitial(arguments), scope).wide,
	};
}

static Digits
digits_of_extract(List *arguments)
{
	static const struct
	{
		const char *name;
		int scale;
	} fields[] = {
		{"millennium", 0}, {"century", 0}, {"decade", 0}, {"year", 0},
		{"isoyear", 0},    {"quarter", 0}, {"month", 0},  {"week", 0},
		{"day", 0},        {"dow", 0},     {"isodow", 0}, {"doy", 0},
		{"hour", 0},       {"minute", 0},  {"second", 6}, {"epoch", 6},
	};
	Const *field = digits_constant_argument(arguments, 0);
	const char *name = field != NULL ? TextDatumGetCString(field->constvalue) : "";

	for (size_t i = 0; i < lengthof(fields); i++)
	{
		if (pg_strcasecmp(name, fields[i].name) == 0)
			return (Digits){.scale = fields[i].scale};
	}
	return unknown;
}

static Digits
digits_of_product(List *arguments, const Scope *scope)
{
	Digits a = digits_of(linitial(arguments), scope);
	Digits b = digits_of(lsecond(arguments), scope);

	return (Digits){Min(a.scale + b.scale, UNKNOWN_SCALE), a.wide || b.wide};
}

/* Division, avg, sqrt and the like choose a scale for each value. */
static Digits
digits_of_call(Oid function, List *arguments, const Scope *scope)
{
	switch (function)
	{
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_SIGN_NUMERIC:
		case F_SUM_INT8:
			return whole;
		case F_DIV:
			return (Digits){.wide = digits_of_any(arguments, scope).wide};
		case F_NUMERIC_ADD:
		case F_NUMERIC_SUB:
		case F_NUMERIC_MOD:
		case F_MOD_NUMERIC_NUMERIC:
		case F_NUMERIC_UMINUS:
		case F_NUMERIC_UPLUS:
		case F_NUMERIC_ABS:
		case F_ABS_NUMERIC:
		case F_SUM_NUMERIC:
		case F_MIN_NUMERIC:
		case F_MAX_NUMERIC:
		case F_FIRST_VALUE:
		case F_LAST_VALUE:
		case F_NTH_VALUE:
		case F_LAG_ANYELEMENT:
		case F_LAG_ANYELEMENT_INT4:
		case F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE:
		case F_LEAD_ANYELEMENT:
		case F_LEAD_ANYELEMENT_INT4:
		case F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE:
			return digits_of_any(arguments, scope);
		case F_NUMERIC_MUL:
			return digits_of_product(arguments, scope);
		case F_ROUND_NUMERIC:
		case F_ROUND_NUMERIC_INT4:
		case F_TRUNC_NUMERIC:
		case F_TRUNC_NUMERIC_INT4:
		case F_CEIL_NUMERIC:
		case F_CEILING_NUMERIC:
		case F_FLOOR_NUMERIC:
			return digits_of_rounding(arguments, scope);
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIME:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_EXTRACT_TEXT_INTERVAL:
			return digits_of_extract(arguments);
		default:
			return unknown;
	}
}

static Digits
digits_of_case(const CaseExpr *expression, const Scope *scope)
{
	Digits digits = digits_of((Node *) expression->defresult, scope);
	ListCell *cell;

	foreach (cell, expression->args)
		digits = digits_of_either(digits,
								  digits_of((Node *) lfirst_node(CaseWhen, cell)->result, scope));
	return digits;
}

static Digits
digits_of_branches(Node *node, const Scope *scope, AttrNumber column)
{
	const SetOperationStmt *operation = (SetOperationStmt *) node;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
		return digits_of_table_column(scope, ((RangeTblRef *) node)->rtindex, column);
	return digits_of_either(digits_of_branches(operation->larg, scope, column),
							digits_of_branches(operation->rarg, scope, column));
}

static Digits
digits_of_query_column(Query *query, const Scope *outer, AttrNumber column)
{
	const Scope scope = {query, outer, outer->known_columns};
	List *targets = query->commandType == CMD_SELECT ? query->targetList : query->returningList;

	if (query->setOperations != NULL)
		return digits_of_branches(query->setOperations, &scope, column);
	return digits_of((Node *) get_tle_by_resno(targets, column), &scope);
}

static const Scope *
digits_scope_above(const Scope *scope, Index levels)
{
	for (; levels > 0; levels--)
		scope = scope->outer;
	return scope;
}

static Digits
digits_of_cte_column(const RangeTblEntry *table, const Scope *scope, AttrNumber column)
{
	const Scope *owner = digits_scope_above(scope, table->ctelevelsup);
	ListCell *cell;

	foreach (cell, owner->query->cteList)
	{
		const CommonTableExpr *cte = lfirst(cell);

		if (strcmp(cte->ctename, table->ctename) == 0 && !cte->cterecursive)
			return digits_of_query_column((Query *) cte->ctequery, owner, column);
	}
	return unknown;
}

static Digits
digits_of_entry_column(const RangeTblEntry *table, const Scope *scope, AttrNumber column)
{
	Digits digits = whole;
	ListCell *row;

	switch (table->rtekind)
	{
		case RTE_SUBQUERY:
			return digits_of_query_column(table->subquery, scope, column);
		case RTE_CTE:
			return digits_of_cte_column(table, scope, column);
		case RTE_JOIN:
			return digits_of(list_nth(table->joinaliasvars, column - 1), scope);
		case RTE_VALUES:
			foreach (row, table->values_lists)
				digits =
					digits_of_either(digits, digits_of(list_nth(lfirst(row), column - 1), scope));
			return digits;
		default:
			if (AFS_GROUPING_EXPRESSIONS(table) == NIL)
				return unknown;
			return digits_of(list_nth(AFS_GROUPING_EXPRESSIONS(table), column - 1), scope);
	}
}

static Digits
digits_of_table_column(const Scope *scope, int table_index, AttrNumber column)
{
	KnownColumn wanted = {.key = {rt_fetch(table_index, scope->query->rtable), column}};
	KnownColumn *known = hash_search(scope->known_columns, &wanted.key, HASH_FIND, NULL);

	if (known == NULL)
	{
		wanted.digits = digits_of_entry_column(wanted.key.table, scope, column);
		known = hash_search(scope->known_columns, &wanted.key, HASH_ENTER, NULL);
		*known = wanted;
	}
	return known->digits;
}

static Digits
digits_of_numeric(Node *node, const Scope *scope)
{
	switch (nodeTag(node))
	{
		case T_Const:
			return digits_of_constant((Const *) node);
		case T_Var:
			return digits_of_table_column(digits_scope_above(scope, ((Var *) node)->varlevelsup),
										  ((Var *) node)->varno, ((Var *) node)->varattno);
		case T_OpExpr:
			return digits_of_call(((OpExpr *) node)->opfuncid, ((OpExpr *) node)->args, scope);
		case T_FuncExpr:
			return digits_of_call(((FuncExpr *) node)->funcid, ((FuncExpr *) node)->args, scope);
		case T_Aggref:
			return digits_of_call(((Aggref *) node)->aggfnoid, ((Aggref *) node)->args, scope);
		case T_WindowFunc:
			return digits_of_call(((WindowFunc *) node)->winfnoid, ((WindowFunc *) node)->args,
								  scope);
		case T_CaseExpr:
			return digits_of_case((CaseExpr *) node, scope);
		case T_CoalesceExpr:
			return digits_of_any(((CoalesceExpr *) node)->args, scope);
		case T_MinMaxExpr:
			return digits_of_any(((MinMaxExpr *) node)->args, scope);
		case T_NullIfExpr:
			return digits_of(linitial(((NullIfExpr *) node)->args), scope);
		case T_RelabelType:
			return digits_of((Node *) ((RelabelType *) node)->arg, scope);
		case T_SubLink:
			return digits_of_query_column((Query *) ((SubLink *) node)->subselect, scope, 1);
		default:
			return unknown;
	}
}

static Digits
digits_of(Node *node, const Scope *scope)
{
	int32 typmod;
	Oid type;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (node == NULL)
		return unknown;
	if (IsA(node, TargetEntry))
		return ((TargetEntry *) node)->resjunk
				   ? whole
				   : digits_of((Node *) ((TargetEntry *) node)->expr, scope);

	typmod = exprTypmod(node);
	type = getBaseTypeAndTypmod(exprType(node), &typmod);
	if (afs_is_integer_type(type))
		return whole;
	if (type != NUMERICOID)
		return unknown;
	return typmod >= VARHDRSZ ? digits_of_typmod(typmod) : digits_of_numeric(node, scope);
}

int32
afs_numeric_typmod_of(Query *query, AttrNumber column)
{
	HASHCTL layout = {.keysize = offsetof(KnownColumn, digits),
					  .entrysize = sizeof(KnownColumn),
					  .hcxt = CurrentMemoryContext};
	Scope top = {.known_columns = hash_create("numeric columns", 16, &layout,
											  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
	Digits digits = digits_of_query_column(query, &top, column);
	int precision = DECIMAL128_DIGITS;

	hash_destroy(top.known_columns);
	if (digits.wide || WHOLE_DIGITS + digits.scale > precision)
		precision = DECIMAL256_DIGITS;
	if (WHOLE_DIGITS + digits.scale > precision)
		return -1;
	return ((precision << 16) | digits.scale) + VARHDRSZ;
}
