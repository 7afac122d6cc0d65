/*
 * Scans one heap table a page at a time, in place of a node of the plan.
 *
 * A source finds the visible tuples of a page, and the filter drops those that fail a predicate.
 * The rest go up the plan one by one, or through any joins and to the result together.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "page_filter.h"
#include "page_join.h"
#include "page_output.h"
#include "page_scan.h"
#include "page_source.h"
#include "stop.h"

struct PageScan
{
	MemoryContext memory; /* is freed early, since there may be thousands of partitions */
	ScanState *node;
	PageSource *source;
	PageTuples *tuples;
	PageFilter *filter;
	int handed_out; /* how many of the tuples have gone up the plan */
};

/* What remains of an OFFSET and a LIMIT. */
typedef struct Window
{
	int64 skip;
	int64 take;
} Window;

PageScan *
afs_page_scan_begin(ScanState *node, List *predicates)
{
	MemoryContext memory =
		AllocSetContextCreate(node->ps.state->es_query_cxt, "page scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	PageScan *scan = palloc0(sizeof(PageScan));

	scan->memory = memory;
	scan->node = node;
	scan->source = IsA(node, IndexScanState) ? afs_index_source_create((IndexScanState *) node)
											 : afs_heap_source_create((SeqScanState *) node);
	scan->tuples = afs_tuples_create(RelationGetDescr(node->ss_currentRelation));
	scan->filter = afs_filter_create(predicates, scan->tuples, node->ps.ps_ExprContext);
	MemoryContextSwitchTo(caller);
	return scan;
}

/* Moves to the next page, on which no tuple may pass. Returns false after the last page. */
static bool
page_scan_turn_page(PageScan *scan, int needed)
{
	afs_tuples_keep_first(scan->tuples, 0);
	CHECK_FOR_INTERRUPTS();
	if (!scan->source->next(scan->source, scan->tuples, needed))
		return false;
	afs_filter_apply(scan->filter, scan->tuples);
	return true;
}

/* The executor would have read no further than the tuple at which a LIMIT or an error ends it. */
static void
page_scan_stop_at(PageScan *scan, int position)
{
	PageTuples *tuples = scan->tuples;

	if (tuples->count > 0)
		scan->source->count_through(scan->source,
									tuples->headers[Min(position, tuples->count - 1)]);
}

/* By the time that Limit asks for a row, it has evaluated its bounds. */
static Window
page_scan_window(const LimitState *limit)
{
	int64 taken;

	if (limit == NULL)
		return (Window){0, PG_INT64_MAX};
	taken = Max(0, limit->position - limit->offset);
	return (Window){Max(0, limit->offset - limit->position),
					limit->noCount ? PG_INT64_MAX : limit->count - taken};
}

static bool
page_scan_append_pages(PageScan *scan, List *joins, const PageColumn *keys, PageOutput *output,
					   LimitState *limit, Batch *batch)
{
	PageTuples *tuples = scan->tuples;

	for (;;)
	{
		Window window = page_scan_window(limit);
		uint64 needed = (uint64) window.skip + (uint64) window.take;

		if (needed == 0 || afs_stop_requested())
			return false;
		if (!page_scan_turn_page(scan, (int) Min(needed, MaxHeapTuplesPerPage)))
			return true;
		afs_joins_apply(joins, keys, tuples);
		afs_tuples_keep_first(tuples, (int) Min(needed, (uint64) tuples->count));
		scan->node->ps.state->es_processed +=
			afs_output_append(output, (int) Min(window.skip, tuples->count), batch);
		if (limit != NULL)
			limit->position += tuples->count;
	}
}

bool
afs_page_scan_drain(PageScan *scan, const Route *route, LimitState *limit, Batch *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->memory);
	PageOutput *output = afs_output_create(scan->node, scan->tuples, route->joins, route->columns);
	PageColumn *keys = palloc(list_length(route->keys) * sizeof(PageColumn));
	volatile bool more_may_follow;
	ListCell *cell;

	foreach (cell, route->keys)
		keys[foreach_current_index(cell)] =
			afs_output_locate(scan->tuples, route->joins, lfirst(cell));
	MemoryContextSwitchTo(caller);
	(void) ExecClearTuple(scan->node->ss_ScanTupleSlot);

	PG_TRY();
	{
		more_may_follow = page_scan_append_pages(scan, route->joins, keys, output, limit, batch);
	}
	PG_CATCH();
	{
		page_scan_stop_at(scan, afs_output_position(output));
		PG_RE_THROW();
	}
	PG_END_TRY();
	page_scan_stop_at(scan, MaxHeapTuplesPerPage);
	if (scan->source->release != NULL)
		scan->source->release(scan->source);
	MemoryContextDelete(scan->memory);
	return more_may_follow;
}

bool
afs_page_scan_is_between_pages(const PageScan *scan)
{
	return scan->handed_out == scan->tuples->count;
}

/* Moves to the next page on which a tuple passes. */
static pg_noinline bool
page_scan_refill(PageScan *scan)
{
	scan->handed_out = 0;
	PG_TRY();
	{
		while (page_scan_turn_page(scan, 1) && scan->tuples->count == 0)
			continue;
	}
	PG_CATCH();
	{
		page_scan_stop_at(scan, 0);
		PG_RE_THROW();
	}
	PG_END_TRY();
	return scan->tuples->count > 0;
}

/* This is ExecScan without its provisions for locked rows. */
TupleTableSlot *
afs_page_scan_next(PageScan *scan)
{
	PlanState *node = &scan->node->ps;
	TupleTableSlot *slot = scan->node->ss_ScanTupleSlot;
	ExprContext *context = node->ps_ExprContext;

	context->ecxt_scantuple = slot;
	do
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		if (unlikely(afs_page_scan_is_between_pages(scan)) && !page_scan_refill(scan))
			return ExecClearTuple(slot);
		afs_heap_source_store(scan->source, scan->tuples->headers[scan->handed_out++], slot);
	} while (!ExecQual(node->qual, context));
	return node->ps_ProjInfo != NULL ? ExecProject(node->ps_ProjInfo) : slot;
}
