/*
 * Scans one heap table a page at a time, in place of a node of the plan.
 *
 * A source finds the visible tuples of a page, and the filter drops those that fail a predicate.
 * The rest go to the result together, or up the plan one by one.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "page_filter.h"
#include "page_output.h"
#include "page_scan.h"
#include "page_source.h"
#include "predicate.h"
#include "stop.h"

struct PageScan
{
	ScanState *node;
	PageSource *source;
	PageTuples *tuples;
	PageFilter *filter;
	int handed_out; /* how many of the tuples have gone up the plan */
};

static PageScan *
page_scan_create(ScanState *node, List *predicates, int attribute_count)
{
	PageScan *scan = palloc0(sizeof(PageScan));
	ListCell *cell;

	foreach (cell, predicates)
		attribute_count = Max(attribute_count, ((Predicate *) lfirst(cell))->attribute);
	scan->node = node;
	scan->source = IsA(node, IndexScanState) ? afs_index_source_create((IndexScanState *) node)
											 : afs_heap_source_create((SeqScanState *) node);
	scan->tuples = afs_tuples_create(RelationGetDescr(node->ss_currentRelation), attribute_count);
	scan->filter = afs_filter_create(predicates, node->ps.ps_ExprContext);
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

static int
page_scan_rows_needed(const Window *window)
{
	return (int) Min((uint64) window->skip + (uint64) window->take, MaxHeapTuplesPerPage);
}

static void
page_scan_append_pages(PageScan *scan, PageOutput *output, Batch *batch, Window *window)
{
	PageTuples *tuples = scan->tuples;

	while (window->take > 0 && page_scan_turn_page(scan, page_scan_rows_needed(window)))
	{
		int skipped = (int) Min(window->skip, tuples->count);
		int taken = (int) Min(window->take, tuples->count - skipped);

		afs_tuples_keep_first(tuples, skipped + taken);
		scan->node->ps.state->es_processed += afs_output_append(output, tuples, skipped, batch);
		window->skip -= skipped;
		window->take = afs_stop_requested() ? 0 : window->take - taken;
	}
}

void
afs_page_scan_drain(ScanState *node, List *predicates, List *columns, Batch *batch, Window *window)
{
	/* There may be thousands of partitions. */
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "page scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	PageOutput *output = afs_output_create(node, columns);
	PageScan *scan = page_scan_create(node, predicates, afs_output_attribute_count(output));

	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		page_scan_append_pages(scan, output, batch, window);
	}
	PG_CATCH();
	{
		page_scan_stop_at(scan, afs_output_position(output));
		PG_RE_THROW();
	}
	PG_END_TRY();
	page_scan_stop_at(scan, MaxHeapTuplesPerPage);
	MemoryContextDelete(memory);
}

PageScan *
afs_page_scan_begin(SeqScanState *node, List *predicates)
{
	return page_scan_create(&node->ss, predicates, 0);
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
		if (!context->ecxt_per_tuple_memory->isReset)
			ResetExprContext(context);
		if (unlikely(scan->handed_out == scan->tuples->count) && !page_scan_refill(scan))
			return ExecClearTuple(slot);
		afs_heap_source_store(scan->source, scan->tuples->headers[scan->handed_out++], slot);
	} while (!ExecQual(node->qual, context));
	return node->ps_ProjInfo != NULL ? ExecProject(node->ps_ProjInfo) : slot;
}
