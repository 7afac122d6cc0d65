/*
 * Sends a Flight session's results to batch.c, in place of the protocol's DataRow messages.
 *
 * Only the statement that the gateway bound to the unnamed portal is diverted. Counting nesting
 * levels would not do: functions folded at plan time, deferred triggers and held cursors all run
 * at level 0, and their rows would leak into the result.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"

#include "arrow_flight_sql.h"
#include "autocommit.h"
#include "batch.h"
#include "compat.h"
#include "describe.h"
#include "inbox.h"
#include "page_plan.h"
#include "requests.h"
#include "share.h"
#include "stop.h"
#include "writes.h"

typedef struct Receiver
{
	DestReceiver public;
	Batch *batch; /* NULL until the columns are known */
} Receiver;

static ExecutorRun_hook_type next_executor_run;
static ProcessUtility_hook_type next_process_utility;

static bool
receiver_receive(TupleTableSlot *slot, DestReceiver *self)
{
	slot_getallattrs(slot);
	afs_batch_append_row(((Receiver *) self)->batch, slot->tts_values, slot->tts_isnull);
	return !afs_stop_requested();
}

static void
receiver_startup(DestReceiver *self, int operation pg_attribute_unused(), TupleDesc columns)
{
	Receiver *receiver = (Receiver *) self;

	if (receiver->batch == NULL)
		receiver->batch = afs_batch_begin(columns);
}

static void
receiver_do_nothing(DestReceiver *self pg_attribute_unused())
{
}

static Receiver
receiver_begin(void)
{
	afs_stop_reset();
	afs_writes_begin();
	return (Receiver){
		.public = {.receiveSlot = receiver_receive,
				   .rStartup = receiver_startup,
				   .rShutdown = receiver_do_nothing,
				   .rDestroy = receiver_do_nothing,
				   /* Not DestNone, on which FETCH and EXECUTE might skip their rows. */
				   .mydest = DestTupleQueue},
	};
}

static void
receiver_finish(Receiver *receiver)
{
	if (receiver->batch != NULL)
		afs_batch_finish(receiver->batch);
}

/* Is due after an error too. */
static void
receiver_end(void)
{
	afs_writes_end();
	afs_batch_release();
}

/* RETURNING and utility statements reach the client by way of the portal's tuplestore. */
static bool
receiver_is_for_client(const DestReceiver *destination)
{
	return ActivePortal != NULL && ActivePortal->name[0] == '\0' && ActivePortal->tupDesc != NULL &&
		   (destination->mydest == DestRemoteExecute || destination->mydest == DestTuplestore);
}

/* Another library's hook may have copied the plan, so its text identifies it too. */
static bool
receiver_should_divert(const QueryDesc *query)
{
	return receiver_is_for_client(query->dest) &&
		   (query->sourceText == ActivePortal->sourceText ||
			list_member_ptr(ActivePortal->stmts, query->plannedstmt));
}

static void
receiver_executor_run(QueryDesc *query, ScanDirection direction,
					  uint64 count AFS_EXECUTE_ONCE_PARAMETER)
{
	DestReceiver *original = query->dest;
	Receiver receiver;

	if (afs_is_flight_session)
		afs_autocommit_check(query->plannedstmt);
	if (!afs_is_flight_session || !receiver_should_divert(query))
	{
		afs_writes_note_plan(query->plannedstmt);
		next_executor_run(query, direction, count AFS_EXECUTE_ONCE_ARGUMENT);
		return;
	}

	receiver = receiver_begin();
	afs_writes_note_plan(query->plannedstmt);
	query->dest = &receiver.public;
	PG_TRY();
	{
		List *scans;

		/* The portal's own description, so that it is the one the gateway was promised. */
		receiver.batch = afs_batch_begin(ActivePortal->tupDesc);
		scans = afs_page_plan_install(query, receiver.batch,
									  ScanDirectionIsForward(direction) && count == 0);
		if (afs_share_begin(query, scans))
			next_executor_run(query, direction, count AFS_EXECUTE_ONCE_ARGUMENT);
		receiver_finish(&receiver);
	}
	PG_FINALLY();
	{
		query->dest = original;
		receiver_end();
	}
	PG_END_TRY();
}

static bool
receiver_commits_failed_transaction(const Node *statement)
{
	TransactionStmtKind kind;

	if (!IsA(statement, TransactionStmt) || !IsAbortedTransactionBlockState())
		return false;
	kind = ((const TransactionStmt *) statement)->kind;
	return kind == TRANS_STMT_COMMIT || kind == TRANS_STMT_PREPARE;
}

static void
receiver_process_utility(PlannedStmt *statement, const char *text, bool read_only_tree,
						 ProcessUtilityContext context, ParamListInfo parameters,
						 QueryEnvironment *environment, DestReceiver *destination,
						 QueryCompletion *completion)
{
	bool commit_fails =
		afs_is_flight_session && receiver_commits_failed_transaction(statement->utilityStmt);
	Receiver receiver;

	if (afs_is_flight_session)
	{
		afs_autocommit_check(statement);
		if (afs_is_request(AFS_REQUEST_SCRIPT))
			afs_refuse_client_copy(statement->utilityStmt);
		/* The hook of a library that was loaded earlier, such as an auditor's, is never skipped. */
		if (context == PROCESS_UTILITY_TOPLEVEL && afs_is_request(AFS_REQUEST_INGEST) &&
			next_process_utility == standard_ProcessUtility &&
			afs_inbox_copy(statement->utilityStmt, text, completion))
			return;
	}
	if (!afs_is_flight_session || context != PROCESS_UTILITY_TOPLEVEL ||
		!receiver_is_for_client(destination))
	{
		next_process_utility(statement, text, read_only_tree, context, parameters, environment,
							 destination, completion);
		/* PostgreSQL says so only by the command tag ROLLBACK, which Flight SQL cannot pass on. */
		if (commit_fails)
			ereport(ERROR, errcode(ERRCODE_IN_FAILED_SQL_TRANSACTION),
					errmsg("the transaction had failed, so it was rolled back and not committed"));
		return;
	}

	receiver = receiver_begin();
	PG_TRY();
	{
		if (afs_share_begin(NULL, NIL))
			next_process_utility(statement, text, read_only_tree, context, parameters, environment,
								 &receiver.public, completion);
		receiver_finish(&receiver);
	}
	PG_FINALLY();
	{
		receiver_end();
	}
	PG_END_TRY();
}

void
afs_receiver_init(void)
{
	next_executor_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = receiver_executor_run;
	next_process_utility =
		ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = receiver_process_utility;
}
