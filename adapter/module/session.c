/*
 * What the gateway must know of a Flight session's state.
 *
 * When a client's last connection closes, the gateway closes the backend too. First it asks for the
 * session's settings, which it can give to another backend if the client comes back, and for what
 * cannot be carried over. SQL could not tell it: pg_settings omits custom settings such as
 * app.tenant, and any query would take a snapshot.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_namespace.h"
#include "commands/async.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/fmgroids.h"
#include "utils/guc_tables.h"
#include "utils/hsearch.h"
#include "utils/json.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "session.h"

static GucStringCheckHook next_encoding_check;

/* The locks that every query takes do not count, nor the one that every transaction has. */
static bool
session_holds_locks(void)
{
	const LockData *data = GetLockStatusData();

	for (int i = 0; i < data->nelements; i++)
	{
		const LockInstanceData *lock = &data->locks[i];

		if (lock->pid == MyProcPid && lock->locktag.locktag_type != LOCKTAG_VIRTUALTRANSACTION &&
			(lock->holdMask & ~LOCKBIT_ON(AccessShareLock)) != 0)
			return true;
	}
	return false;
}

static bool
session_has_cursors(void)
{
	if (ThereAreNoReadyPortals())
		return false;
	/* On finding a portal, that function leaves its scan open, and a commit would warn. */
	AtEOXact_HashTables(false);
	return true;
}

static bool
session_has_temporary_objects(void)
{
	Oid schema;
	Oid toast_schema;
	ScanKeyData keys[2];
	Relation dependencies;
	SysScanDesc scan;
	bool found;

	GetTempNamespaceState(&schema, &toast_schema);
	if (!OidIsValid(schema))
		return false;
	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(NamespaceRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(schema));
	dependencies = table_open(DependRelationId, AccessShareLock);
	scan = systable_beginscan(dependencies, DependReferenceIndexId, true, NULL, 2, keys);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(dependencies, AccessShareLock);
	return found;
}

/*
 * A pending NOTIFY shows only in that it takes a transaction id as it is queued. That also takes a
 * lock which every NOTIFY in the cluster needs, so the gateway must roll back next.
 */
static bool
session_transaction_has_written(void)
{
	PreCommit_Notify();
	return TransactionIdIsValid(GetTopTransactionIdIfAny());
}

static void
session_append_flag(StringInfo json, const char *key, bool value)
{
	appendStringInfo(json, ",\"%s\":%s", key, value ? "true" : "false");
}

/* In a transaction, lists the settings that it has changed; otherwise, all that were SET. */
static void
session_append_settings(StringInfo json)
{
	int count;
	struct config_generic **settings = afs_all_settings(&count);
	const char *separator = "";

	for (int i = 0; i < count; i++)
	{
		const struct config_generic *setting = settings[i];
		const GucStack *change = setting->stack;
		const char *value;

		if (setting->context < PGC_SUSET ||
			(IsTransactionBlock() ? change == NULL : setting->source != PGC_S_SESSION))
			continue;
		value = GetConfigOption(setting->name, false, false);
		appendStringInfo(json, "%s{\"name\":", separator);
		escape_json(json, setting->name);
		appendStringInfoString(json, ",\"value\":");
		escape_json(json, value != NULL ? value : "");
		session_append_flag(json, "local", change != NULL && change->state == GUC_LOCAL);
		session_append_flag(json, "masked", change != NULL && change->state == GUC_SET_LOCAL);
		appendStringInfoChar(json, '}');
		separator = ",";
	}
}

void
afs_session_send_state(void)
{
	StringInfoData json;
	StringInfoData message;

	initStringInfo(&json);
	appendStringInfoString(&json, "{\"settings\":[");
	session_append_settings(&json);
	appendStringInfoChar(&json, ']');
	session_append_flag(&json, "snapshot", IsolationUsesXactSnapshot() && FirstSnapshotSet);
	session_append_flag(&json, "savepoints", IsSubTransaction());
	session_append_flag(&json, "cursors", session_has_cursors());
	session_append_flag(&json, "locks", session_holds_locks());
	session_append_flag(&json, "temporary", session_has_temporary_objects());
	session_append_flag(&json, "wrote", session_transaction_has_written());
	appendStringInfoChar(&json, '}');

	pq_beginmessage(&message, PqMsg_CopyData);
	pq_sendbyte(&message, AFS_MESSAGE_SESSION_STATE);
	pq_sendtext(&message, json.data, json.len);
	pq_endmessage(&message);
}

/* Flight's text is UTF-8, and the backend would misread it under any other encoding. */
static bool
session_check_encoding(char **value, void **extra, GucSource source)
{
	if (source == PGC_S_SESSION && pg_valid_client_encoding(*value) != PG_UTF8)
	{
		GUC_check_errcode(ERRCODE_FEATURE_NOT_SUPPORTED);
		GUC_check_errmsg("client_encoding is always UTF8 in a Flight SQL session");
		return false;
	}
	return next_encoding_check(value, extra, source);
}

void
afs_session_begin(void)
{
	int count;
	struct config_generic **settings = afs_all_settings(&count);

	for (int i = 0; i < count; i++)
	{
		const char *name = settings[i]->name;

		/* The gateway must know whether a lost session had changed its role, and how to spill. */
		if (strcmp(name, "role") == 0 || strcmp(name, "temp_file_limit") == 0 ||
			strcmp(name, "log_temp_files") == 0)
			settings[i]->flags |= GUC_REPORT;
		else if (strcmp(name, "client_encoding") == 0)
		{
			struct config_string *encoding = (struct config_string *) settings[i];

			next_encoding_check = encoding->check_hook;
			encoding->check_hook = session_check_encoding;
		}
	}
}
