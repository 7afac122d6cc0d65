/*
 * Recognises the conditions that the page scan can test by itself.
 *
 * They compare a column, by a built-in operator that raises no error, with something that is the
 * same for every row. So testing a whole page ahead of the executor changes nothing but the time.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "predicate.h"
#include "types.h"

AttrNumber
afs_bare_column(const Expr *expression)
{
	while (IsA(expression, RelabelType))
		expression = ((const RelabelType *) expression)->arg;
	return IsA(expression, Var) ? Max(0, ((const Var *) expression)->varattno) : 0;
}

static bool
predicate_is_user_defined(Oid object, void *unused pg_attribute_unused())
{
	return object >= FirstGenbkiObjectId;
}

/*
 * Whether an operand has to be evaluated for each row. A user's function does even if it is stable,
 * since its calls can be counted.
 */
static bool
predicate_must_be_repeated(Node *node, void *unused)
{
	return node != NULL && (IsA(node, Var) || IsA(node, SubPlan) || IsA(node, CoerceToDomain) ||
							check_functions_in_node(node, predicate_is_user_defined, NULL) ||
							expression_tree_walker(node, predicate_must_be_repeated, unused));
}

/* Returns false for a type whose comparisons are not known to be free of errors. */
static bool
predicate_choose_comparison(Predicate *predicate, Oid column_type)
{
	predicate->comparison = COMPARE_BY_FUNCTION;
	switch (column_type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case BOOLOID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			if (predicate->operand_type == column_type ||
				afs_is_integer_type(predicate->operand_type))
				predicate->comparison = COMPARE_INTEGERS;
			return true;
		case FLOAT4OID:
			predicate->comparison = COMPARE_FLOAT4;
			return true;
		case FLOAT8OID:
			predicate->comparison = COMPARE_FLOAT8;
			return true;
		case NUMERICOID:
		case INTERVALOID:
		case TIMETZOID:
		case UUIDOID:
			return true;
		case TEXTOID:
		case BPCHAROID:
			/* An ordering may fail in the collation's library. */
			return OidIsValid(predicate->collation) && predicate->strategy == BTEqualStrategyNumber;
		default:
			return false;
	}
}

static bool
predicate_from_operator(Predicate *predicate, Oid opno, List *arguments, Oid collation)
{
	int side;
	Oid types[2];
	Oid family;

	if (list_length(arguments) != 2 || predicate_is_user_defined(opno, NULL))
		return false;
	side = afs_bare_column(linitial(arguments)) != 0 ? 0 : 1;
	predicate->attribute = afs_bare_column(list_nth(arguments, side));
	predicate->operand = list_nth(arguments, 1 - side);
	if (predicate->attribute == 0 || contain_volatile_functions((Node *) predicate->operand) ||
		predicate_must_be_repeated((Node *) predicate->operand, NULL))
		return false;

	op_input_types(opno, &types[0], &types[1]);
	family = lookup_type_cache(types[side], TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	predicate->strategy = get_op_opfamily_strategy(opno, family);
	if (predicate->strategy == InvalidStrategy)
	{
		/* "<>" is in no operator family. */
		predicate->strategy = get_op_opfamily_strategy(get_negator(opno), family);
		predicate->negated = true;
	}
	if (predicate->strategy == InvalidStrategy)
		return false;
	if (side == 1)
		predicate->strategy = BTMaxStrategyNumber + 1 - predicate->strategy;

	predicate->operand_type = types[1 - side];
	predicate->function = get_opcode(opno);
	predicate->collation = collation;
	predicate->column_is_right = side == 1;
	return predicate_choose_comparison(predicate, types[side]);
}

static bool
predicate_from_list(Predicate *predicate, const ScalarArrayOpExpr *test)
{
	predicate->operand_is_list = true;
	if (!predicate_from_operator(predicate, test->opno, test->args, test->inputcollid))
		return false;
	/* The executor hashes a long list, which beats a call for each of its values. */
	if (predicate->comparison == COMPARE_BY_FUNCTION && OidIsValid(test->hashfuncid))
		return false;
	return !predicate->column_is_right && predicate->strategy == BTEqualStrategyNumber &&
		   predicate->negated != test->useOr;
}

static bool
predicate_from_boolean(Predicate *predicate, const Expr *column, bool wanted, bool null_passes)
{
	*predicate = (Predicate){
		.attribute = afs_bare_column(column),
		.comparison = COMPARE_INTEGERS,
		.null_passes = null_passes,
		.strategy = BTEqualStrategyNumber,
		.operand = (Expr *) makeBoolConst(wanted, false),
		.operand_type = BOOLOID,
	};
	return predicate->attribute != 0;
}

static bool
predicate_from_null_test(Predicate *predicate, const Expr *column, bool wants_null)
{
	*predicate = (Predicate){
		.attribute = afs_bare_column(column),
		.comparison = COMPARE_NOTHING,
		.null_passes = wants_null,
		.negated = wants_null,
	};
	return predicate->attribute != 0;
}

static bool
predicate_from_boolean_test(Predicate *predicate, const BooleanTest *test)
{
	BoolTestType type = test->booltesttype;

	if (type == IS_UNKNOWN || type == IS_NOT_UNKNOWN)
		return predicate_from_null_test(predicate, test->arg, type == IS_UNKNOWN);
	return predicate_from_boolean(predicate, test->arg, type == IS_TRUE || type == IS_NOT_FALSE,
								  type == IS_NOT_TRUE || type == IS_NOT_FALSE);
}

static bool
predicate_recognise(Predicate *predicate, Expr *condition)
{
	switch (nodeTag(condition))
	{
		case T_OpExpr:
		{
			const OpExpr *test = (OpExpr *) condition;

			return predicate_from_operator(predicate, test->opno, test->args, test->inputcollid);
		}
		case T_NullTest:
		{
			const NullTest *test = (NullTest *) condition;

			return !test->argisrow &&
				   predicate_from_null_test(predicate, test->arg, test->nulltesttype == IS_NULL);
		}
		case T_ScalarArrayOpExpr:
			return predicate_from_list(predicate, (ScalarArrayOpExpr *) condition);
		case T_BooleanTest:
			return predicate_from_boolean_test(predicate, (BooleanTest *) condition);
		case T_BoolExpr:
			return is_notclause(condition) &&
				   predicate_from_boolean(predicate, get_notclausearg(condition), false, false);
		default:
			return predicate_from_boolean(predicate, condition, true, false);
	}
}

List *
afs_leading_predicates(List *conditions)
{
	List *predicates = NIL;
	ListCell *cell;

	foreach (cell, conditions)
	{
		Predicate *predicate = palloc0(sizeof(Predicate));

		if (!predicate_recognise(predicate, lfirst(cell)))
			break;
		predicates = lappend(predicates, predicate);
	}
	return predicates;
}
