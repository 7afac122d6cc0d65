/*
 * What a statement does with each of its parameters.
 */
#ifndef AFS_PARAMETER_USE_H
#define AFS_PARAMETER_USE_H

#include "nodes/pg_list.h"

typedef struct ParameterUse
{
	int count;  /* how often it occurs */
	int stored; /* how often as the whole of a column's new value */
	/* Of a numeric(p,s) that it is stored in, cast to, compared with or added to; or -1. */
	int scale;
	/* Of the numeric column with the fewest places that it is stored in; or -1. */
	int32 typmod;
} ParameterUse;

/* Returns an array, in which $1 comes first. */
extern ParameterUse *afs_parameter_uses(List *queries, int parameter_count);

#endif
