/*
 * Makes a result's columns from a page's tuples.
 *
 * Plain columns are read for the whole page at once. The others are computed by PostgreSQL's own
 * expression code, a row at a time and only when the batch asks, so their errors and side effects
 * come in the executor's order and their garbage lasts for one row.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "page_join.h"
#include "page_output.h"
#include "predicate.h"
#include "stop.h"

/* The casts that change a Datum and cannot fail. Widening an integer changes none. */
typedef enum Cast
{
	CAST_NONE,
	CAST_INTEGER_TO_FLOAT4,
	CAST_INTEGER_TO_FLOAT8,
	CAST_FLOAT4_TO_FLOAT8,
} Cast;

/* An attribute that is read for the whole page: a plain column, or an input of computed ones. */
typedef struct Reading
{
	PageColumn column;
	Cast cast;
	Vector *vector;
	VectorSpace *space;
} Reading;

/* A value that the projection reads, and its place in a slot whose other values stay NULL. */
typedef struct Input
{
	Vector vector;
	Datum *value;
	bool *is_null;
} Input;

struct PageOutput
{
	Run run;
	PageTuples *tuples;
	List *joins;

	/* In the table's order, which is the quickest to read. */
	Reading *readings;
	int reading_count;

	ProjectionInfo *projection;
	Input *inputs;
	int input_count;
};

static bool
output_add_cast(Cast *only_cast, Oid function)
{
	Cast cast;

	switch (function)
	{
		case F_INT4_INT2:
		case F_INT8_INT2:
		case F_INT8_INT4:
			return true;
		case F_FLOAT4_INT2:
		case F_FLOAT4_INT4:
		case F_FLOAT4_INT8:
			cast = CAST_INTEGER_TO_FLOAT4;
			break;
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
			cast = CAST_INTEGER_TO_FLOAT8;
			break;
		case F_FLOAT8_FLOAT4:
			cast = CAST_FLOAT4_TO_FLOAT8;
			break;
		default:
			return false;
	}
	if (*only_cast != CAST_NONE)
		return false;
	*only_cast = cast;
	return true;
}

/* Follows a plain expression down to its column, and collects its cast. Returns NULL for others. */
static const Var *
output_trace(const Expr *expression, Cast *cast)
{
	for (*cast = CAST_NONE;;)
	{
		if (IsA(expression, RelabelType))
			expression = ((const RelabelType *) expression)->arg;
		else if (IsA(expression, FuncExpr) &&
				 output_add_cast(cast, ((const FuncExpr *) expression)->funcid))
			expression = linitial(((const FuncExpr *) expression)->args);
		else
			break;
	}
	return afs_bare_column(expression) != 0 ? (const Var *) expression : NULL;
}

bool
afs_output_is_plain(const Expr *expression)
{
	Cast cast;

	return output_trace(expression, &cast) != NULL;
}

PageColumn
afs_output_locate(PageTuples *tuples, List *joins, const Expr *expression)
{
	Cast cast;
	const Var *column = output_trace(expression, &cast);

	return afs_joins_locate(joins, tuples, column->varno == INNER_VAR, column->varattno);
}

/* The members are attribute numbers less FirstLowInvalidHeapAttributeNumber. */
static Bitmapset *
output_find_attributes(Node *expressions, const ScanState *node, bool hashed)
{
	Bitmapset *attributes = NULL;

	pull_varattnos(expressions,
				   hashed ? (Index) INNER_VAR : ((const Scan *) node->ps.plan)->scanrelid,
				   &attributes);
	return attributes;
}

bool
afs_output_is_possible(Expr *expression, const ScanState *node)
{
	int lowest = bms_next_member(output_find_attributes((Node *) expression, node, false), -1);

	/* The executor has set up any subplan already, and that must not be done twice. */
	return (lowest < 0 || lowest + FirstLowInvalidHeapAttributeNumber > 0) &&
		   !contain_subplans((Node *) expression);
}

static TupleTableSlot *
output_compute(Run *run)
{
	PageOutput *output = (PageOutput *) run;
	int row = run->next;

	for (int i = 0; i < output->input_count; i++)
	{
		const Input *input = &output->inputs[i];

		*input->value = input->vector.values[row];
		*input->is_null = input->vector.nulls != NULL && input->vector.nulls[row];
	}
	ResetExprContext(output->projection->pi_exprContext);
	return ExecProject(output->projection);
}

static void
output_add_reading(PageOutput *output, PageColumn column, Cast cast, Vector *vector)
{
	output->readings[output->reading_count++] =
		(Reading){column, cast, vector, palloc(sizeof(VectorSpace))};
}

static void
output_add_inputs(PageOutput *output, const Bitmapset *attributes, bool hashed,
				  TupleTableSlot *slot)
{
	(void) ExecStoreAllNullTuple(slot);
	for (int member = -1; (member = bms_next_member(attributes, member)) >= 0;)
	{
		int attribute = member + FirstLowInvalidHeapAttributeNumber;
		Input *input = &output->inputs[output->input_count++];

		input->value = &slot->tts_values[attribute - 1];
		input->is_null = &slot->tts_isnull[attribute - 1];
		output_add_reading(output,
						   afs_joins_locate(output->joins, output->tuples, hashed, attribute),
						   CAST_NONE, &input->vector);
	}
}

/* The slots and the expressions belong to the executor's state, which outlives the output. */
static ProjectionInfo *
output_build_projection(ScanState *node, List *joins, List *columns, List *computed)
{
	EState *state = node->ps.state;
	ExprContext *context = node->ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(state->es_query_cxt);
	TupleTableSlot *result =
		ExecInitExtraTupleSlot(state, ExecTypeFromExprList(columns), &TTSOpsVirtual);
	ProjectionInfo *projection;

	context->ecxt_scantuple =
		ExecInitExtraTupleSlot(state, RelationGetDescr(node->ss_currentRelation), &TTSOpsVirtual);
	context->ecxt_innertuple =
		ExecInitExtraTupleSlot(state, afs_joins_describe(joins), &TTSOpsVirtual);
	node->ps.scanops = &TTSOpsVirtual;
	projection = ExecBuildProjectionInfo(computed, context, result, &node->ps, NULL);
	MemoryContextSwitchTo(caller);
	return projection;
}

static int
output_compare_readings(const void *a, const void *b)
{
	PageColumn left = ((const Reading *) a)->column;
	PageColumn right = ((const Reading *) b)->column;

	if (left.tuples != right.tuples)
		return (uintptr_t) left.tuples < (uintptr_t) right.tuples ? -1 : 1;
	return left.index - right.index;
}

PageOutput *
afs_output_create(ScanState *node, PageTuples *tuples, List *joins, List *columns)
{
	PageOutput *output = palloc(sizeof(PageOutput));
	Vector *vectors = palloc0(list_length(columns) * sizeof(Vector));
	List *computed = NIL;
	Bitmapset *scanned;
	Bitmapset *hashed;
	int input_count;
	ListCell *cell;

	foreach (cell, columns)
		if (!afs_output_is_plain(lfirst(cell)))
			computed =
				lappend(computed, makeTargetEntry(lfirst(cell), foreach_current_index(cell) + 1,
												  NULL, false));
	scanned = output_find_attributes((Node *) computed, node, false);
	hashed = output_find_attributes((Node *) computed, node, true);
	input_count = bms_num_members(scanned) + bms_num_members(hashed);
	*output = (PageOutput){
		.run.vectors = vectors,
		.tuples = tuples,
		.joins = joins,
		.readings = palloc((list_length(columns) + input_count) * sizeof(Reading)),
		.inputs = palloc(input_count * sizeof(Input)),
	};

	foreach (cell, columns)
	{
		Cast cast;

		if (output_trace(lfirst(cell), &cast) != NULL)
			output_add_reading(output, afs_output_locate(tuples, joins, lfirst(cell)), cast,
							   &vectors[foreach_current_index(cell)]);
	}
	if (computed != NIL)
	{
		output->projection = output_build_projection(node, joins, columns, computed);
		output->run.compute = output_compute;
		output_add_inputs(output, scanned, false, node->ps.ps_ExprContext->ecxt_scantuple);
		output_add_inputs(output, hashed, true, node->ps.ps_ExprContext->ecxt_innertuple);
	}
	qsort(output->readings, output->reading_count, sizeof(Reading), output_compare_readings);
	return output;
}

/* The values under NULLs are cast too, which does no harm. */
static void
output_cast(Cast cast, Datum *values, int count)
{
	for (int i = 0; cast == CAST_INTEGER_TO_FLOAT4 && i < count; i++)
		values[i] = Float4GetDatum((float4) DatumGetInt64(values[i]));
	for (int i = 0; cast == CAST_INTEGER_TO_FLOAT8 && i < count; i++)
		values[i] = Float8GetDatum((float8) DatumGetInt64(values[i]));
	for (int i = 0; cast == CAST_FLOAT4_TO_FLOAT8 && i < count; i++)
		values[i] = Float8GetDatum(DatumGetFloat4(values[i]));
}

static void
output_read(PageOutput *output)
{
	output->run.may_be_huge = false;
	for (int i = 0; i < output->reading_count; i++)
	{
		Reading *reading = &output->readings[i];
		PageTuples *tuples = reading->column.tuples;

		if (i > 0 && output_compare_readings(&reading[-1], reading) == 0 &&
			reading[-1].cast == reading->cast)
		{
			*reading->vector = *reading[-1].vector;
			continue;
		}
		*reading->vector = afs_tuples_read(reading->column, reading->space);
		output_cast(reading->cast, reading->space->values, tuples->count);
		output->run.may_be_huge |= (tuples->any_infomask & HEAP_HASEXTERNAL) != 0;
	}
}

int
afs_output_append(PageOutput *output, int first, Batch *batch)
{
	Run *run = &output->run;
	int appended;

	if (first == output->tuples->count && run->compute == NULL)
		return 0;
	output_read(output);
	for (; run->compute != NULL && run->next < first && !afs_stop_requested(); run->next++)
	{
		CHECK_FOR_INTERRUPTS();
		(void) output_compute(run);
	}
	run->next = first;
	run->end = output->tuples->count;
	afs_batch_append_run(batch, run);
	appended = run->next - first;
	run->next = 0;
	return appended;
}

int
afs_output_position(const PageOutput *output)
{
	return output->run.next;
}
