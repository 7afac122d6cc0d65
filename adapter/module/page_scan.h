/*
 * Runs a plain table scan a page at a time.
 */
#ifndef AFS_PAGE_SCAN_H
#define AFS_PAGE_SCAN_H

#include "executor/execdesc.h"

#include "batch.h"

/* If the started plan qualifies, its next run fills the batch directly and returns no tuples. */
extern void afs_page_scan_install(QueryDesc *query, Batch *batch);

#endif
