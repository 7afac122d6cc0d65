/*
 * Finds a page scan's tuples as a scan of a B-tree would, in the index's order.
 *
 * Consecutive entries that point into a few heap pages make one set of tuples. An index learns that
 * an entry is dead only if the entry's tuple is fetched before the next entry is read, so entries
 * are never read ahead. But while they point at neighbouring tuples, the tuples that follow are
 * searched for under one lock, ready for the entries that are likely to come.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "executor/executor.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "page_source.h"

/*
 * If an index is not in its table's order, each entry points to another page, so one set of tuples
 * spans several pages. A backend tracks only its first 8 pins quickly.
 */
#define MOST_PINS 6

typedef struct IndexSource
{
	PageSource public;
	IndexScanDesc scan;
	ScanDirection direction;
	BufferHeapTupleTableSlot *slot; /* has the tuple that was last fetched by itself */
	Buffer pins[MOST_PINS];
	int pin_count;

	int64 entries_read;
	bool entry_is_waiting; /* the last entry that was read belongs to the next page */
	bool ended;

	/* The current tuples, each with what entries_read was at its entry. */
	int count;
	HeapTupleHeader headers[MaxHeapTuplesPerPage];
	int64 entry_numbers[MaxHeapTuplesPerPage];
} IndexSource;

static inline bool
index_source_advance(IndexSource *source)
{
	if (source->entry_is_waiting)
		source->entry_is_waiting = false;
	else if (!source->ended && index_getnext_tid(source->scan, source->direction) != NULL)
		source->entries_read++;
	else
		source->ended = true;
	return !source->ended;
}

/*
 * Finds the visible tuples of the current entry and of up to most - 1 neighbours, and returns their
 * number. They go after the current tuples. The slot has a tuple of the same page.
 */
static int
index_source_search_ahead(IndexSource *source, int most)
{
	IndexScanDesc scan = source->scan;
	Buffer buffer = source->slot->buffer;
	int offset = ItemPointerGetOffsetNumber(&scan->xs_heaptid);
	int found = 0;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (; found < most && offset >= FirstOffsetNumber; offset += source->direction)
	{
		ItemPointerData place = scan->xs_heaptid;
		HeapTupleData tuple;

		ItemPointerSetOffsetNumber(&place, offset);
		if (!heap_hot_search_buffer(&place, scan->heapRelation, buffer, scan->xs_snapshot, &tuple,
									NULL, true))
			break;
		source->headers[source->count + found++] = tuple.t_data;
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return found;
}

/* Adds the tuples of the entries that point into the next page, until there are `needed`. */
static void
index_source_add_page(IndexSource *source, int needed)
{
	IndexScanDesc scan = source->scan;
	int first = source->count;
	ItemPointerData last = {0};
	int neighbours = 0; /* how many entries in a row have pointed next to the last */
	int ready = 0;      /* how many tuples have been found ahead of their entries */

	while (source->count < needed && index_source_advance(source))
	{
		int step = scan->xs_heaptid.ip_posid - last.ip_posid;

		if (source->count > first &&
			ItemPointerGetBlockNumber(&scan->xs_heaptid) != ItemPointerGetBlockNumber(&last))
		{
			source->entry_is_waiting = true;
			break;
		}
		last = scan->xs_heaptid;

		/* Each search doubles the stretch, so a wrong guess wastes at most half of the work. */
		if (source->count == first || step != source->direction)
			neighbours = ready = 0;
		else if (++neighbours > 1 && ready == 0)
			ready = index_source_search_ahead(source, Min(neighbours, needed - source->count));

		if (ready > 0)
		{
			pgstat_count_heap_fetch(scan->indexRelation);
			ready--;
		}
		else if (index_fetch_heap(scan, &source->slot->base.base))
			source->headers[source->count] = source->slot->base.tuple->t_data;
		else
			continue;
		source->entry_numbers[source->count++] = source->entries_read;
	}
	if (source->count > first)
	{
		IncrBufferRefCount(source->slot->buffer);
		source->pins[source->pin_count++] = source->slot->buffer;
	}
}

static void
index_source_release(PageSource *self)
{
	IndexSource *source = (IndexSource *) self;

	while (source->pin_count > 0)
		ReleaseBuffer(source->pins[--source->pin_count]);
}

static bool
index_source_next(PageSource *self, PageTuples *tuples, int needed)
{
	IndexSource *source = (IndexSource *) self;

	index_source_release(self);
	source->count = 0;
	while (source->count < needed && source->pin_count < MOST_PINS && !source->ended)
		index_source_add_page(source, needed);
	memcpy(tuples->headers, source->headers, source->count * sizeof(HeapTupleHeader));
	afs_tuples_adopt(tuples, source->count);
	return source->count > 0;
}

static void
index_source_count_through(PageSource *self, HeapTupleHeader header)
{
	IndexSource *source = (IndexSource *) self;
	Relation index = source->scan->indexRelation;
	int place = 0;

	while (source->headers[place] != header)
		place++;
	if (pgstat_should_count_relation(index))
	{
		AFS_TUPLES_RETURNED(index) -= source->entries_read - source->entry_numbers[place];
		AFS_TUPLES_FETCHED(index) -= source->count - (place + 1);
	}
	source->entries_read = source->entry_numbers[place];
	source->count = place + 1;
}

/* As ExecIndexScan does on its first call. */
static void
index_source_begin_scan(IndexScanState *node)
{
	EState *state = node->ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(state->es_query_cxt);

	if (node->iss_NumRuntimeKeys > 0 && !node->iss_RuntimeKeysReady)
		ExecReScan(&node->ss.ps);
	node->iss_ScanDesc = index_beginscan(node->ss.ss_currentRelation, node->iss_RelationDesc,
										 state->es_snapshot AFS_INDEX_INSTRUMENT_ARGUMENT(node),
										 node->iss_NumScanKeys, 0);
	index_rescan(node->iss_ScanDesc, node->iss_ScanKeys, node->iss_NumScanKeys, NULL, 0);
	MemoryContextSwitchTo(caller);
}

PageSource *
afs_index_source_create(IndexScanState *node)
{
	IndexSource *source = palloc0(sizeof(IndexSource));

	index_source_begin_scan(node);
	source->public =
		(PageSource){index_source_next, index_source_count_through, index_source_release};
	source->scan = node->iss_ScanDesc;
	source->direction = ((IndexScan *) node->ss.ps.plan)->indexorderdir;
	source->slot = (BufferHeapTupleTableSlot *) node->ss.ss_ScanTupleSlot;
	return &source->public;
}
