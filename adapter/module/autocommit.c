/*
 * Refuses writes outside a transaction to a client whose rollback sends nothing.
 *
 * Arrow's JDBC driver takes setAutoCommit(false) and rollback() without telling the server, so a
 * write that its user believes undone would stay. Such a session commits a write only by a COMMIT,
 * unless it has asked for autocommit.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/ipc.h"
#include "utils/guc.h"

#include "arrow_flight_sql.h"
#include "autocommit.h"
#include "writes.h"

static bool client_ignores_rollback;
static bool jdbc_autocommit;
/* The open transaction is being ended by a COMMIT statement. */
static bool commit_requested;

static bool
autocommit_is_refused(void)
{
	/* An exiting backend drops its temporary tables in a transaction of its own. */
	return afs_is_flight_session && client_ignores_rollback && !jdbc_autocommit &&
		   !proc_exit_inprogress;
}

static void
autocommit_refuse(void)
{
	ereport(ERROR, errcode(ERRCODE_NO_ACTIVE_SQL_TRANSACTION),
			errmsg("a Java client cannot write outside a transaction, because JDBC's rollback() "
				   "would not undo the write"),
			errhint("Send BEGIN and COMMIT as SQL. Or let each statement commit by itself, with "
					"autocommit=true in the URL or arrow_flight_sql.jdbc_autocommit = on."));
}

void
afs_autocommit_check(const PlannedStmt *statement)
{
	const Node *utility = statement->utilityStmt;

	if (utility != NULL)
		commit_requested |= IsA(utility, TransactionStmt) &&
							((const TransactionStmt *) utility)->kind == TRANS_STMT_COMMIT &&
							!IsAbortedTransactionBlockState();
	/* A plan that writes is refused before it does the work, or reaches a foreign table. */
	else if (afs_plan_writes(statement) && !IsTransactionBlock() && autocommit_is_refused())
		autocommit_refuse();
}

/* Whatever has written, be it DDL, a script or a function, has given the transaction an id. */
static void
autocommit_on_transaction(XactEvent event, void *argument pg_attribute_unused())
{
	bool by_itself = event == XACT_EVENT_PRE_COMMIT && !commit_requested;

	commit_requested = false;
	if (by_itself && autocommit_is_refused() && TransactionIdIsValid(GetTopTransactionIdIfAny()))
		autocommit_refuse();
}

void
afs_autocommit_init(void)
{
	DefineCustomBoolVariable("arrow_flight_sql.jdbc_autocommit",
							 "Lets a Java client write outside a transaction.", NULL,
							 &jdbc_autocommit, false, PGC_USERSET, 0, NULL, NULL, NULL);
	/* This is a second setting because the gateway's value would override a role's. */
	DefineCustomBoolVariable("arrow_flight_sql.client_ignores_rollback",
							 "The gateway sets this for a Java client.", NULL,
							 &client_ignores_rollback, false, PGC_BACKEND,
							 GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE, NULL, NULL, NULL);
	RegisterXactCallback(autocommit_on_transaction, NULL);
}
