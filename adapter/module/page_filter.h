/*
 * Tests a page's tuples against predicates, before their other columns are taken apart.
 */
#ifndef AFS_PAGE_FILTER_H
#define AFS_PAGE_FILTER_H

#include "nodes/execnodes.h"

#include "page_tuples.h"

typedef struct PageFilter PageFilter;

/* The filter lives in the current memory context. The operands are evaluated in `context`. */
extern PageFilter *afs_filter_create(List *predicates, PageTuples *tuples, ExprContext *context);

/* Drops the tuples that fail any predicate. */
extern void afs_filter_apply(PageFilter *filter, PageTuples *tuples);

#endif
