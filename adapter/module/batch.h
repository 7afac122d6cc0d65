/*
 * Collects a result's rows into record batches, and sends each one when it is full.
 */
#ifndef AFS_BATCH_H
#define AFS_BATCH_H

#include "executor/tuptable.h"

typedef struct Batch Batch;

/* A run of one column's values. nulls is NULL if there are none. */
typedef struct Vector
{
	const Datum *values;
	const bool *nulls;
} Vector;

/* Rows that are appended together. */
typedef struct Run
{
	int next; /* the row to append next, or the one that raised an error */
	int end;
	/* One for each column. The values of a computed column's are NULL. */
	const Vector *vectors;
	bool may_be_huge; /* some value is stored out of line */

	/* Returns a slot that has the computed columns of row `next`. NULL if there are none. */
	TupleTableSlot *(*compute)(struct Run *run);
} Run;

/* Starts a result and announces its columns. A backend has one result at a time. */
extern Batch *afs_batch_begin(TupleDesc columns);

extern void afs_batch_append_row(Batch *batch, const Datum *values, const bool *nulls);

/*
 * Has the same effect as appending each row in its turn, and raises the same error first. Ends
 * before the run does if the read is stopped.
 */
extern void afs_batch_append_run(Batch *batch, Run *run);

/* Sends the rows that remain. */
extern void afs_batch_finish(Batch *batch);

/* Frees the current result, finished or not. */
extern void afs_batch_release(void);

#endif
