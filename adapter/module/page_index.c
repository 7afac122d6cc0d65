/*
 * Finds a page scan's tuples as a scan of a B-tree would, in the index's order.
 *
 * Consecutive entries that point into a few heap pages make one set of tuples. An index learns that
 * an entry is dead only if the entry's tuple is fetched before the next entry is read, so in
 * general each tuple is fetched as the executor does it. A page that is marked all-visible has no
 * dead tuple, and there the entries are read first and the page is locked once for all of them. The
 * mark only chooses the way: PostgreSQL judges the visibility of every tuple.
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

/* An index in another order than its table leaves a page at each entry. A backend tracks 8 pins
 * quickly. */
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
	ItemPointerData places[MaxHeapTuplesPerPage];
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

/* Fetches the tuples from `first` on, of which only the places are known, under one lock. */
static void
index_source_fetch_together(IndexSource *source, int first)
{
	IndexScanDesc scan = source->scan;
	Buffer buffer = source->slot->buffer;
	int found = first;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (int i = first; i < source->count; i++)
	{
		HeapTupleData tuple;

		if (!heap_hot_search_buffer(&source->places[i], scan->heapRelation, buffer,
									scan->xs_snapshot, &tuple, NULL, true))
			continue;
		pgstat_count_heap_fetch(scan->indexRelation);
		source->entry_numbers[found] = source->entry_numbers[i];
		source->headers[found++] = tuple.t_data;
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	source->count = found;
}

/* Adds the tuples of the entries that point into the next page, until there are `needed`. */
static void
index_source_add_page(IndexSource *source, int needed)
{
	ItemPointer place = &source->scan->xs_heaptid;
	int first = source->count;
	int fetched = first;
	bool all_visible = false;

	while (source->count < needed && index_source_advance(source))
	{
		if (source->count > first &&
			ItemPointerGetBlockNumber(place) != ItemPointerGetBlockNumber(&source->places[first]))
		{
			source->entry_is_waiting = true;
			break;
		}
		if (!all_visible)
		{
			if (!index_fetch_heap(source->scan, &source->slot->base.base))
				continue;
			source->headers[fetched++] = source->slot->base.tuple->t_data;
			all_visible = PageIsAllVisible(BufferGetPage(source->slot->buffer));
		}
		source->entry_numbers[source->count] = source->entries_read;
		source->places[source->count++] = *place;
	}
	if (fetched < source->count)
		index_source_fetch_together(source, fetched);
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
