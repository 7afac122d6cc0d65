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

#include "page_output.h"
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
	AttrNumber attribute;
	Cast cast;
	Vector *vector;
	VectorSpace *space;
} Reading;

typedef struct Input
{
	int index; /* of the attribute, from 0 */
	Vector vector;
} Input;

struct PageOutput
{
	Run run;
	/* In the table's order, which is the quickest to read. */
	Reading *readings;
	int reading_count;

	/* The projection reads the inputs from a slot whose other attributes are never set. */
	ProjectionInfo *projection;
	TupleTableSlot *input_slot;
	Input *inputs;
	int input_count;
};

static bool
output_add_cast(Reading *reading, Oid function)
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
	if (reading->cast != CAST_NONE)
		return false;
	reading->cast = cast;
	return true;
}

/* Follows a plain expression down to its column, and collects its cast on the way. */
static bool
output_trace(const Expr *expression, Reading *reading)
{
	for (;;)
	{
		if (IsA(expression, RelabelType))
			expression = ((const RelabelType *) expression)->arg;
		else if (IsA(expression, FuncExpr) &&
				 output_add_cast(reading, ((const FuncExpr *) expression)->funcid))
			expression = linitial(((const FuncExpr *) expression)->args);
		else
			break;
	}
	reading->attribute = IsA(expression, Var) ? ((const Var *) expression)->varattno : 0;
	return reading->attribute > 0;
}

bool
afs_output_is_plain(const Expr *expression)
{
	return output_trace(expression, &(Reading){0});
}

/* The members are attribute numbers less FirstLowInvalidHeapAttributeNumber. */
static Bitmapset *
output_find_attributes(Node *expressions, const ScanState *node)
{
	Bitmapset *attributes = NULL;

	pull_varattnos(expressions, ((const Scan *) node->ps.plan)->scanrelid, &attributes);
	return attributes;
}

bool
afs_output_is_possible(Expr *expression, const ScanState *node)
{
	int lowest = bms_next_member(output_find_attributes((Node *) expression, node), -1);

	/* The executor has set up any subplan already, and that must not be done twice. */
	return (lowest < 0 || lowest + FirstLowInvalidHeapAttributeNumber > 0) &&
		   !contain_subplans((Node *) expression);
}

static TupleTableSlot *
output_compute(Run *run)
{
	PageOutput *output = (PageOutput *) run;
	TupleTableSlot *slot = output->input_slot;
	ExprContext *context = output->projection->pi_exprContext;
	int row = run->next;

	for (int i = 0; i < output->input_count; i++)
	{
		const Input *input = &output->inputs[i];

		slot->tts_values[input->index] = input->vector.values[row];
		slot->tts_isnull[input->index] = input->vector.nulls != NULL && input->vector.nulls[row];
	}
	if (!context->ecxt_per_tuple_memory->isReset)
		ResetExprContext(context);
	return ExecProject(output->projection);
}

/* The slots and the expressions belong to the executor's state, which outlives the output. */
static void
output_build_projection(PageOutput *output, ScanState *node, List *columns, List *computed)
{
	EState *state = node->ps.state;
	TupleDesc table = RelationGetDescr(node->ss_currentRelation);
	MemoryContext caller = MemoryContextSwitchTo(state->es_query_cxt);
	TupleTableSlot *result =
		ExecInitExtraTupleSlot(state, ExecTypeFromExprList(columns), &TTSOpsVirtual);

	output->input_slot = ExecInitExtraTupleSlot(state, table, &TTSOpsVirtual);
	(void) ExecStoreAllNullTuple(output->input_slot);
	node->ps.ps_ExprContext->ecxt_scantuple = output->input_slot;
	node->ps.scanops = &TTSOpsVirtual;
	output->projection =
		ExecBuildProjectionInfo(computed, node->ps.ps_ExprContext, result, &node->ps, table);
	output->run.compute = output_compute;
	MemoryContextSwitchTo(caller);
}

static void
output_add_reading(PageOutput *output, Reading reading)
{
	reading.space = palloc(sizeof(VectorSpace));
	output->readings[output->reading_count++] = reading;
}

static void
output_add_inputs(PageOutput *output, const Bitmapset *attributes)
{
	output->inputs = palloc(bms_num_members(attributes) * sizeof(Input));
	for (int member = -1; (member = bms_next_member(attributes, member)) >= 0;)
	{
		AttrNumber attribute = member + FirstLowInvalidHeapAttributeNumber;
		Input *input = &output->inputs[output->input_count++];

		input->index = attribute - 1;
		output_add_reading(output, (Reading){.attribute = attribute, .vector = &input->vector});
	}
}

static int
output_compare_readings(const void *a, const void *b)
{
	return ((const Reading *) a)->attribute - ((const Reading *) b)->attribute;
}

PageOutput *
afs_output_create(ScanState *node, List *columns)
{
	PageOutput *output = palloc0(sizeof(PageOutput));
	Vector *vectors = palloc0(list_length(columns) * sizeof(Vector));
	int most_readings = list_length(columns) + RelationGetDescr(node->ss_currentRelation)->natts;
	List *computed = NIL;
	ListCell *cell;

	output->run.vectors = vectors;
	output->readings = palloc(most_readings * sizeof(Reading));
	foreach (cell, columns)
	{
		int column = foreach_current_index(cell);
		Reading reading = {.vector = &vectors[column]};

		if (output_trace(lfirst(cell), &reading))
			output_add_reading(output, reading);
		else
			computed = lappend(computed, makeTargetEntry(lfirst(cell), column + 1, NULL, false));
	}
	if (computed != NIL)
	{
		output_add_inputs(output, output_find_attributes((Node *) computed, node));
		output_build_projection(output, node, columns, computed);
	}
	qsort(output->readings, output->reading_count, sizeof(Reading), output_compare_readings);
	return output;
}

int
afs_output_attribute_count(const PageOutput *output)
{
	return output->reading_count > 0 ? output->readings[output->reading_count - 1].attribute : 0;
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
output_read(PageOutput *output, PageTuples *tuples)
{
	for (int i = 0; i < output->reading_count; i++)
	{
		Reading *reading = &output->readings[i];

		if (i > 0 && reading[-1].attribute == reading->attribute &&
			reading[-1].cast == reading->cast)
		{
			*reading->vector = *reading[-1].vector;
			continue;
		}
		*reading->vector = afs_tuples_read(tuples, reading->attribute - 1, reading->space);
		output_cast(reading->cast, reading->space->values, tuples->count);
	}
}

int
afs_output_append(PageOutput *output, PageTuples *tuples, int first, Batch *batch)
{
	Run *run = &output->run;
	int appended;

	if (first == tuples->count && run->compute == NULL)
		return 0;
	output_read(output, tuples);
	for (; run->compute != NULL && run->next < first && !afs_stop_requested(); run->next++)
	{
		CHECK_FOR_INTERRUPTS();
		(void) output_compute(run);
	}
	run->next = first;
	run->end = tuples->count;
	run->may_be_huge = (tuples->any_infomask & HEAP_HASEXTERNAL) != 0;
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
