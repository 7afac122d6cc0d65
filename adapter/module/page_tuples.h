/*
 * Takes the visible tuples of one heap page apart, a column at a time.
 */
#ifndef AFS_PAGE_TUPLES_H
#define AFS_PAGE_TUPLES_H

#include "access/heapam.h"
#include "access/htup_details.h"

#include "batch.h"

typedef struct Attribute Attribute;

/* Room for one attribute of every tuple that a page can hold. */
typedef struct VectorSpace
{
	Datum values[MaxHeapTuplesPerPage];
	bool nulls[MaxHeapTuplesPerPage];
} VectorSpace;

typedef struct PageTuples
{
	int count;
	HeapTupleHeader headers[MaxHeapTuplesPerPage];
	uint16 any_infomask; /* the bits that any visible tuple of the page has */

	/* The rest is private. */
	int attribute_count; /* up to the last that is read */
	Attribute *attributes;
	Buffer buffer;
	int fewest_attributes;
	/* A null bitmap with the attributes that no tuple has as NULL. */
	bits8 never_null[(MaxHeapAttributeNumber + 7) / 8];
	/* This many leading attributes lie at the same offset in every tuple. */
	int fixed_count;
	int next_attribute;
	/* Where that attribute starts. Tuple data is MAXALIGNed, so addresses align too. */
	char *positions[MaxHeapTuplesPerPage];
} PageTuples;

typedef struct PageColumn
{
	PageTuples *tuples;
	int index; /* from 0 */
} PageColumn;

extern PageTuples *afs_tuples_create(TupleDesc table);

/* The column can be read from the next tuples that are taken. */
extern PageColumn afs_tuples_column(PageTuples *tuples, AttrNumber attribute);

/* Takes all visible tuples of the page that the scan is on. */
extern void afs_tuples_collect(PageTuples *tuples, HeapScanDesc heap);

/* Takes the first `count` headers, which the caller has set to tuples that stay in place. */
extern void afs_tuples_adopt(PageTuples *tuples, int count);

/* Reading columns in their order is quickest. */
extern Vector afs_tuples_read(PageColumn column, VectorSpace *into);

/* These two drop tuples, and keep the order of the rest. */
extern void afs_tuples_keep(PageTuples *tuples, const bool *keep);
extern void afs_tuples_keep_first(PageTuples *tuples, int count);

#endif
