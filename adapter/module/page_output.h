/*
 * Makes a result's columns from a page's tuples.
 */
#ifndef AFS_PAGE_OUTPUT_H
#define AFS_PAGE_OUTPUT_H

#include "nodes/execnodes.h"

#include "batch.h"
#include "page_tuples.h"

typedef struct PageOutput PageOutput;

/* Whether the expression is a column of its input, or a cast of one that cannot fail. */
extern bool afs_output_is_plain(const Expr *expression);

/* Whether the values of the scanned table's own columns are enough to evaluate the expression. */
extern bool afs_output_is_possible(Expr *expression, const ScanState *node);

/*
 * Takes an expression for each column of the result, and the joins of page_join.h whose columns
 * those may use. The output lives in the current memory context.
 */
extern PageOutput *afs_output_create(ScanState *node, PageTuples *tuples, List *joins,
									 List *columns);

/* Finds the column of a plain expression. */
extern PageColumn afs_output_locate(PageTuples *tuples, List *joins, const Expr *expression);

/*
 * Appends the tuples from `first` on, and returns how many it did before any stop. The tuples
 * before `first` are only computed, as they are beneath an OFFSET.
 */
extern int afs_output_append(PageOutput *output, int first, Batch *batch);

/* The tuple that afs_output_append was at when an error interrupted it, or else 0. */
extern int afs_output_position(const PageOutput *output);

#endif
