/*
 * Refuses writes outside a transaction to a client whose rollback sends nothing.
 */
#ifndef AFS_AUTOCOMMIT_H
#define AFS_AUTOCOMMIT_H

#include "nodes/plannodes.h"

/* Is due before a Flight session runs any plan or utility statement. */
extern void afs_autocommit_check(const PlannedStmt *statement);

/* Defines the settings, so it is due before their prefix is reserved. */
extern void afs_autocommit_init(void);

#endif
