/*
 * Tests a page's tuples against predicates, before their other columns are taken apart.
 *
 * Integers, floats, dates, times and booleans become 64-bit keys in PostgreSQL's order, so that one
 * loop serves every comparison of them. Other types go to the operator's own function.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "page_filter.h"
#include "predicate.h"

typedef struct Test
{
	Predicate predicate;
	PageColumn column;
	bool ready; /* the rest is set once the operand has been evaluated */

	/* The keys that a comparison accepts: from low, to low + span. */
	uint64 low;
	uint64 span;

	/* The operand's values, without any NULL. Where keys are compared, these are sorted keys. */
	Datum *operands;
	int operand_count;
	FmgrInfo function;
} Test;

struct PageFilter
{
	MemoryContext memory;
	ExprContext *context;
	VectorSpace space;
	bool passes[MaxHeapTuplesPerPage];
	int test_count;
	Test tests[FLEXIBLE_ARRAY_MEMBER];
};

PageFilter *
afs_filter_create(List *predicates, PageTuples *tuples, ExprContext *context)
{
	PageFilter *filter = palloc0(sizeof(PageFilter) + list_length(predicates) * sizeof(Test));
	ListCell *cell;

	filter->memory = CurrentMemoryContext;
	filter->context = context;
	foreach (cell, predicates)
	{
		Test *test = &filter->tests[filter->test_count++];

		test->predicate = *(Predicate *) lfirst(cell);
		test->column = afs_tuples_column(tuples, test->predicate.attribute);
	}
	return filter;
}

/* In PostgreSQL all NaNs are equal and above every number, and -0 equals 0. */
static inline int64
filter_float_key(float8 value)
{
	int64 bits;

	if (unlikely(isnan(value)))
		return PG_INT64_MAX;
	memcpy(&bits, &value, sizeof(bits));
	return bits < 0 ? -(bits & PG_INT64_MAX) : bits;
}

static int64
filter_operand_key(Datum value, Oid type)
{
	switch (type)
	{
		case BOOLOID:
			return DatumGetBool(value);
		case INT2OID:
			return DatumGetInt16(value);
		case INT4OID:
		case DATEOID:
			return DatumGetInt32(value);
		case FLOAT4OID:
			return filter_float_key(DatumGetFloat4(value));
		case FLOAT8OID:
			return filter_float_key(DatumGetFloat8(value));
		default:
			return DatumGetInt64(value);
	}
}

static int
filter_compare_keys(const void *a, const void *b)
{
	int64 left = DatumGetInt64(*(const Datum *) a);
	int64 right = DatumGetInt64(*(const Datum *) b);

	return (left > right) - (left < right);
}

static void
filter_pass_nothing(Test *test)
{
	test->predicate.comparison = COMPARE_NOTHING;
	test->predicate.negated = true;
}

static void
filter_take_list(Test *test, ArrayType *list)
{
	Datum *values;
	bool *nulls;
	int count;
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(ARR_ELEMTYPE(list), &length, &by_value, &alignment);
	deconstruct_array(list, ARR_ELEMTYPE(list), length, by_value, alignment, &values, &nulls,
					  &count);
	test->operands = values;
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			test->operands[test->operand_count++] = values[i];

	/* Even NULL is outside an empty list, and nothing is known to be outside one with a NULL. */
	test->predicate.null_passes = test->predicate.negated && count == 0;
	if (test->predicate.negated && test->operand_count < count)
		filter_pass_nothing(test);
}

static void
filter_set_range(Test *test, int64 key)
{
	StrategyNumber strategy = test->predicate.strategy;
	int64 low = key;
	int64 high = key;

	/* "<" is the negation of ">=", which needs no key - 1 that could overflow. */
	if (strategy == BTLessStrategyNumber || strategy == BTGreaterEqualStrategyNumber)
		high = PG_INT64_MAX;
	if (strategy == BTGreaterStrategyNumber || strategy == BTLessEqualStrategyNumber)
		low = PG_INT64_MIN;
	if (strategy == BTLessStrategyNumber || strategy == BTGreaterStrategyNumber)
		test->predicate.negated = !test->predicate.negated;
	test->low = (uint64) low;
	test->span = (uint64) high - (uint64) low;
}

/*
 * Evaluates the operand. That waits for the first tuple that reaches the test, so that it fails
 * only if the executor's would.
 */
static void
filter_prepare(Test *test, ExprContext *context)
{
	const Predicate *predicate = &test->predicate;
	bool is_null;
	Datum operand = ExecEvalExpr(ExecInitExpr(predicate->operand, NULL), context, &is_null);

	if (is_null)
		filter_pass_nothing(test);
	else if (predicate->operand_is_list)
		filter_take_list(test, DatumGetArrayTypeP(operand));
	else
	{
		test->operands = palloc(sizeof(Datum));
		test->operands[test->operand_count++] = operand;
	}

	if (predicate->comparison == COMPARE_BY_FUNCTION)
		fmgr_info(predicate->function, &test->function);
	else if (predicate->comparison != COMPARE_NOTHING)
	{
		for (int i = 0; i < test->operand_count; i++)
			test->operands[i] =
				Int64GetDatum(filter_operand_key(test->operands[i], predicate->operand_type));
		qsort(test->operands, test->operand_count, sizeof(Datum), filter_compare_keys);
		if (!predicate->operand_is_list)
			filter_set_range(test, DatumGetInt64(test->operands[0]));
	}
}

/* A tuple's integers are already keys, as fetch_att extends their sign. */
static void
filter_make_keys(Comparison comparison, Datum *values, int count)
{
	for (int i = 0; comparison == COMPARE_FLOAT4 && i < count; i++)
		values[i] = Int64GetDatum(filter_float_key(DatumGetFloat4(values[i])));
	for (int i = 0; comparison == COMPARE_FLOAT8 && i < count; i++)
		values[i] = Int64GetDatum(filter_float_key(DatumGetFloat8(values[i])));
}

static void
filter_by_range(const Test *test, const Datum *keys, int count, bool *passes)
{
	uint64 low = test->low;
	uint64 span = test->span;
	bool negated = test->predicate.negated;

	for (int i = 0; i < count; i++)
		passes[i] = (DatumGetUInt64(keys[i]) - low <= span) != negated;
}

/* A binary search with no branch on the keys. */
static inline bool
filter_is_listed(const Test *test, int64 key)
{
	const Datum *first = test->operands;

	for (int count = test->operand_count; count > 1; count -= count / 2)
		first += DatumGetInt64(first[count / 2]) <= key ? count / 2 : 0;
	return test->operand_count > 0 && DatumGetInt64(*first) == key;
}

static void
filter_by_list(const Test *test, const Datum *keys, int count, bool *passes)
{
	for (int i = 0; i < count; i++)
		passes[i] = filter_is_listed(test, DatumGetInt64(keys[i])) != test->predicate.negated;
}

static void
filter_by_function(Test *test, Vector column, int count, bool *passes)
{
	const Predicate *predicate = &test->predicate;
	bool needs_all = predicate->operand_is_list && predicate->negated;
	int side = predicate->column_is_right;
	LOCAL_FCINFO(call, 2);

	InitFunctionCallInfoData(*call, &test->function, 2, predicate->collation, NULL, NULL);
	call->args[0].isnull = call->args[1].isnull = false;
	for (int i = 0; i < count; i++)
	{
		bool result = needs_all;

		if (column.nulls != NULL && column.nulls[i])
			continue;
		call->args[side].value = column.values[i];
		for (int j = 0; result == needs_all && j < test->operand_count; j++)
		{
			call->args[1 - side].value = test->operands[j];
			result = DatumGetBool(FunctionCallInvoke(call));
		}
		passes[i] = result;
		CHECK_FOR_INTERRUPTS();
	}
}

static void
filter_run_test(PageFilter *filter, Test *test, PageTuples *tuples)
{
	const Predicate *predicate = &test->predicate;
	Vector column = afs_tuples_read(test->column, &filter->space);
	int count = tuples->count;
	bool *passes = filter->passes;

	filter_make_keys(predicate->comparison, filter->space.values, count);
	if (predicate->comparison == COMPARE_NOTHING)
		memset(passes, !predicate->negated, count);
	else if (predicate->comparison == COMPARE_BY_FUNCTION)
		filter_by_function(test, column, count, passes);
	else if (predicate->operand_is_list)
		filter_by_list(test, column.values, count, passes);
	else
		filter_by_range(test, column.values, count, passes);

	for (int i = 0; column.nulls != NULL && i < count; i++)
		passes[i] = column.nulls[i] ? predicate->null_passes : passes[i];
	if (memchr(passes, true, count) == NULL)
		afs_tuples_keep_first(tuples, 0);
	else if (memchr(passes, false, count) != NULL)
		afs_tuples_keep(tuples, passes);
}

void
afs_filter_apply(PageFilter *filter, PageTuples *tuples)
{
	MemoryContext caller = CurrentMemoryContext;

	for (int i = 0; i < filter->test_count && tuples->count > 0; i++)
	{
		Test *test = &filter->tests[i];

		if (!test->ready && test->predicate.operand != NULL)
		{
			MemoryContextSwitchTo(filter->memory);
			filter_prepare(test, filter->context);
			test->ready = true;
		}
		/* A function may leave a detoasted copy behind. */
		MemoryContextSwitchTo(filter->context->ecxt_per_tuple_memory);
		filter_run_test(filter, test, tuples);
		MemoryContextSwitchTo(caller);
		ResetExprContext(filter->context);
	}
}
