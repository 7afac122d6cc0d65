/*
 * Decides which of a plan's table scans go a page at a time, and stands in for those nodes.
 */
#ifndef AFS_PAGE_PLAN_H
#define AFS_PAGE_PLAN_H

#include "executor/execdesc.h"

#include "batch.h"

/*
 * Call this before the started query's first run. The scans that qualify will then send their rows
 * straight to the batch, in their turn among the rows that the plan still returns. If sequential
 * scans of plain columns make all the rows, with no LIMIT, their ScanStates are returned.
 */
extern List *afs_page_plan_install(QueryDesc *query, Batch *batch, bool runs_to_end);

/* Says what the last call decided, and why. */
extern const char *afs_page_plan_explain(void);

#endif
