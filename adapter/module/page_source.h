/*
 * Where a page scan gets its tuples: from a table's pages in turn, or by way of an index.
 */
#ifndef AFS_PAGE_SOURCE_H
#define AFS_PAGE_SOURCE_H

#include "nodes/execnodes.h"

#include "page_tuples.h"

typedef struct PageSource
{
	/*
	 * Sets the tuples to the next visible ones, whose pages stay pinned until the next call, or
	 * returns false. The executor is certain to read `needed` more, unless an error stops it.
	 */
	bool (*next)(struct PageSource *source, PageTuples *tuples, int needed);

	/* Makes the statistics those of an executor that has read as far as this one of the tuples. */
	void (*count_through)(struct PageSource *source, HeapTupleHeader header);

	/* Drops any pins that the executor does not know of. May be NULL. */
	void (*release)(struct PageSource *source);
} PageSource;

/* Both begin the node's scan, which the executor ends. The source lives in the current context. */
extern PageSource *afs_heap_source_create(SeqScanState *node);
extern PageSource *afs_index_source_create(IndexScanState *node);

/* Stores a tuple of a heap source's page in the node's scan slot, and counts through that tuple. */
extern void afs_heap_source_store(PageSource *source, HeapTupleHeader header, TupleTableSlot *slot);

#endif
