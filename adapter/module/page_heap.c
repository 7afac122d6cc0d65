/*
 * Finds a page scan's tuples as a sequential scan would.
 *
 * An ordinary heap scan finds each page's visible tuples, so visibility, predicate locks, pruning
 * and buffer use remain PostgreSQL's own. Its list of them is then consumed whole.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"
#include "page_source.h"
#include "share.h"

typedef struct HeapSource
{
	PageSource public;
	HeapScanDesc scan;
	uint64 stripe_cursor;
	/* How many of the page's visible tuples are in the table's statistics; 0 between pages. */
	int counted;
	HeapTupleData stored;
} HeapSource;

static inline void
heap_source_count(HeapSource *source, int read)
{
	Relation table = source->scan->rs_base.rs_rd;

	if (pgstat_should_count_relation(table))
		AFS_TUPLES_RETURNED(table) += read - source->counted;
	source->counted = read;
}

/* Counts through a tuple that is not before the last one counted, and returns its offset. */
static inline OffsetNumber
heap_source_seek(HeapSource *source, Page page, HeapTupleHeader header)
{
	const OffsetNumber *visible = source->scan->rs_vistuples;
	int place = source->counted - 1;

	while ((HeapTupleHeader) PageGetItem(page, PageGetItemId(page, visible[place])) != header)
		place++;
	heap_source_count(source, place + 1);
	return visible[place];
}

static void
heap_source_count_through(PageSource *self, HeapTupleHeader header)
{
	HeapSource *source = (HeapSource *) self;

	(void) heap_source_seek(source, BufferGetPage(source->scan->rs_cbuf), header);
}

void
afs_heap_source_store(PageSource *self, HeapTupleHeader header, TupleTableSlot *slot)
{
	HeapSource *source = (HeapSource *) self;
	HeapScanDesc scan = source->scan;
	Page page = BufferGetPage(scan->rs_cbuf);
	OffsetNumber offset = heap_source_seek(source, page, header);

	source->stored.t_data = header;
	source->stored.t_len = ItemIdGetLength(PageGetItemId(page, offset));
	ItemPointerSet(&source->stored.t_self, scan->rs_cblock, offset);
	ExecStoreBufferHeapTuple(&source->stored, slot, scan->rs_cbuf);
}

/* A shared scan reads several ranges of blocks. Returns false if there is no other. */
static bool
heap_source_next_stripe(HeapSource *source)
{
	return afs_share_is_partial() && afs_share_next_stripe(source->scan, &source->stripe_cursor);
}

static bool
heap_source_next(PageSource *self, PageTuples *tuples, int needed pg_attribute_unused())
{
	HeapSource *source = (HeapSource *) self;
	HeapScanDesc scan = source->scan;

	if (source->counted > 0)
	{
		heap_source_count(source, (int) scan->rs_ntuples);
		scan->rs_cindex = scan->rs_ntuples - 1;
		source->counted = 0;
	}
	else if (afs_share_is_partial() && !heap_source_next_stripe(source))
		return false;

	/* This returns the first visible tuple of a new page, and counts that tuple. */
	while (heap_getnext(&scan->rs_base, ForwardScanDirection) == NULL)
		if (!heap_source_next_stripe(source))
			return false;
	Assert((scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE) && scan->rs_cindex == 0);
	source->counted = 1;
	afs_tuples_collect(tuples, scan);
	return true;
}

PageSource *
afs_heap_source_create(SeqScanState *node)
{
	HeapSource *source = palloc0(sizeof(HeapSource));
	Relation table = node->ss.ss_currentRelation;
	EState *state = node->ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(state->es_query_cxt);

	node->ss.ss_currentScanDesc =
		table_beginscan_strat(table, state->es_snapshot, 0, NULL, true, !afs_share_is_partial());
	MemoryContextSwitchTo(caller);

	source->public = (PageSource){heap_source_next, heap_source_count_through, NULL};
	source->scan = (HeapScanDesc) node->ss.ss_currentScanDesc;
	source->stored.t_tableOid = RelationGetRelid(table);
	return &source->public;
}
