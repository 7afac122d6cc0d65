/*
 * Stores the rows of a binary COPY into a table that has nothing to evaluate.
 */
#ifndef AFS_BULK_INSERT_H
#define AFS_BULK_INSERT_H

#include "commands/copy.h"

/* Whether afs_bulk_insert would do all that CopyFrom does for this COPY. */
extern bool afs_bulk_insert_is_possible(CopyFromState copy);

/* Takes the place of CopyFrom, and returns the number of rows. */
extern uint64 afs_bulk_insert(CopyFromState copy);

#endif
