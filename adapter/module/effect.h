/*
 * Tells pure reads from statements that could write.
 */
#ifndef AFS_EFFECT_H
#define AFS_EFFECT_H

#include "nodes/pg_list.h"

/* The queries must have been rewritten, so that views and policies are in sight. */
extern bool afs_is_pure_read(List *queries);

#endif
