/*
 * The scale that a numeric result column has by PostgreSQL's own rules.
 */
#ifndef AFS_NUMERIC_SCALE_H
#define AFS_NUMERIC_SCALE_H

#include "nodes/parsenodes.h"

/* Returns the typmod of a numeric(p,s) for a column of the query, which counts from 1, or -1. */
extern int32 afs_numeric_typmod_of(Query *query, AttrNumber column);

#endif
