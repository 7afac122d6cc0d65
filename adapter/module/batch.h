/*
 * Collects a result's rows into record batches, and sends each one when it is full.
 */
#ifndef AFS_BATCH_H
#define AFS_BATCH_H

#include "access/tupdesc.h"

typedef struct Batch Batch;

/* A run of one column's values. nulls is NULL if there are none. */
typedef struct Vector
{
	const Datum *values;
	const bool *nulls;
} Vector;

/* Starts a result and announces its columns. A backend has one result at a time. */
extern Batch *afs_batch_begin(TupleDesc columns);

extern void afs_batch_append_row(Batch *batch, const Datum *values, const bool *nulls);

/*
 * Appends `rows` rows, given as one vector for each column. Pass may_be_huge if any value is stored
 * out of line: the batch's size is then checked after each row.
 */
extern void afs_batch_append_vectors(Batch *batch, const Vector *vectors, int rows,
									 bool may_be_huge);

/* Sends the rows that remain. */
extern void afs_batch_finish(Batch *batch);

/* Frees the current result, finished or not. */
extern void afs_batch_release(void);

#endif
