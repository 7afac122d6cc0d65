/*
 * Scans one heap table a page at a time, in place of a node of the plan.
 */
#ifndef AFS_PAGE_SCAN_H
#define AFS_PAGE_SCAN_H

#include "nodes/execnodes.h"

#include "batch.h"

/* What remains of an OFFSET and a LIMIT. Once a read is stopped, nothing remains to take. */
typedef struct Window
{
	int64 skip;
	int64 take;
} Window;

#define WHOLE_WINDOW ((Window){0, PG_INT64_MAX})

typedef struct PageScan PageScan;

/*
 * Runs a sequential scan or an index scan until it or the window ends. The rows that pass the
 * predicates of predicate.h go straight to the batch, with an expression for each column.
 */
extern void afs_page_scan_drain(ScanState *node, List *predicates, List *columns, Batch *batch,
								Window *window);

/* The other way is a sequential scan whose rows go up the plan. It lives in the current context. */
extern PageScan *afs_page_scan_begin(SeqScanState *node, List *predicates);

/* Returns the node's next row, after the node's own conditions and projection, or NULL. */
extern TupleTableSlot *afs_page_scan_next(PageScan *scan);

#endif
