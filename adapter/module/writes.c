/*
 * Notices when the statement that makes the current result has written.
 *
 * The gateway acknowledges a statement at its first full batch, unless it has written: then the
 * client hears nothing until the statement has ended, and the whole result must wait in the spool.
 */
#include "postgres.h"

#include "access/xact.h"
#include "libpq/libpq.h"
#include "utils/guc.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "writes.h"

/* A result of this size waits in the gateway's memory, whatever spool_limit is. */
#define SMALL_RESULT_KILOBYTES 1024

static TransactionId transaction_at_begin;
static CommandId command_at_begin;
static bool plan_writes;
static bool reported;
static bool acknowledged;

void
afs_writes_begin(void)
{
	transaction_at_begin = GetTopTransactionIdIfAny();
	command_at_begin = GetCurrentCommandId(false);
	plan_writes = reported = acknowledged = false;
}

void
afs_writes_note_plan(const PlannedStmt *plan)
{
	plan_writes |= afs_plan_writes(plan);
}

/*
 * A transaction's first write gives it an id, and each finished command that wrote advances the
 * command id. That catches C functions too. Only the plan tells of a command that is still running.
 */
static bool
writes_have_happened(void)
{
	return plan_writes || GetTopTransactionIdIfAny() != transaction_at_begin ||
		   GetCurrentCommandId(false) != command_at_begin;
}

static void
writes_report(void)
{
	static const char message = AFS_MESSAGE_WROTE;

	if (reported || !writes_have_happened())
		return;
	reported = true;
	(void) pq_putmessage(PqMsg_CopyData, &message, sizeof(message));
}

void
afs_writes_before_batch(size_t result_bytes)
{
	/* As an unsigned number, -1 is the largest limit. */
	size_t kilobytes = Min((size_t) afs_spool_limit_kilobytes, (size_t) temp_file_limit);

	writes_report();
	acknowledged |= !reported;

	/* The gateway could only cancel the statement, and a cancel would race the commit. */
	if (!acknowledged && result_bytes / 1024 > Max(kilobytes, SMALL_RESULT_KILOBYTES))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("the result of a statement that writes must fit in "
					   "arrow_flight_sql.spool_limit and temp_file_limit (%zu kB)",
					   kilobytes),
				errhint("Return fewer rows or columns, or raise the limit."));
}

void
afs_writes_end(void)
{
	writes_report();
}
