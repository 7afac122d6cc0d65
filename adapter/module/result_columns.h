/*
 * What a statement says of its result's columns, beyond their types.
 */
#ifndef AFS_RESULT_COLUMNS_H
#define AFS_RESULT_COLUMNS_H

#include "utils/plancache.h"

/*
 * Returns the columns, or a copy in which a numeric has the typmod that follows from its expression
 * and an array has the dimensions that its table declares.
 */
extern TupleDesc afs_statement_columns(const CachedPlanSource *source, TupleDesc columns);

/* The same for the statement that is running, so that its result is as it was described. */
extern TupleDesc afs_portal_columns(TupleDesc columns);

#endif
