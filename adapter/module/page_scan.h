/*
 * Scans one heap table a page at a time, in place of a node of the plan.
 */
#ifndef AFS_PAGE_SCAN_H
#define AFS_PAGE_SCAN_H

#include "nodes/execnodes.h"

#include "batch.h"

/* How the rows of a node reach the result without the executor. */
typedef struct Route
{
	List *joins;   /* the PageJoins that they pass, the lowest first */
	List *keys;    /* an expression for each join */
	List *columns; /* an expression for each column of the result */
} Route;

typedef struct PageScan PageScan;

/* Begins a sequential scan or an index scan, with the predicates of predicate.h. */
extern PageScan *afs_page_scan_begin(ScanState *node, List *predicates);

/* Returns a sequential scan's next row, after the node's conditions and projection, or NULL. */
extern TupleTableSlot *afs_page_scan_next(PageScan *scan);

extern bool afs_page_scan_is_between_pages(const PageScan *scan);

/*
 * Appends the rows of the remaining pages to the batch, and frees the scan. `limit` is the plan's,
 * or NULL, and counts the rows as if they had passed it. Returns false if no row may follow them,
 * because the limit has been reached or the read was stopped.
 */
extern bool afs_page_scan_drain(PageScan *scan, const Route *route, LimitState *limit,
								Batch *batch);

#endif
