/*
 * Notices when the statement that makes the current result has written.
 */
#ifndef AFS_WRITES_H
#define AFS_WRITES_H

#include "nodes/plannodes.h"

static inline bool
afs_plan_writes(const PlannedStmt *plan)
{
	return plan->commandType != CMD_SELECT || plan->hasModifyingCTE;
}

extern void afs_writes_begin(void);

/* Is due for every plan that is run, the client's own and those inside its functions. */
extern void afs_writes_note_plan(const PlannedStmt *plan);

/* result_bytes includes the batch that is about to be sent. */
extern void afs_writes_before_batch(size_t result_bytes);

/* Is due after an error too. */
extern void afs_writes_end(void);

#endif
