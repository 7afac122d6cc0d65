/*
 * Feeds an ingest's COPY from memory shared with the gateway, which spares both sides the socket.
 *
 * The data starts in CopyData messages, as ever. Once there is shared memory, the backend grants
 * the gateway its slots one by one, in a ring. An empty CopyData then stands for the next slot, so
 * the socket still orders the data and ends it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/copy.h"
#include "executor/executor.h"
#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "arrow_flight_sql.h"
#include "bulk_insert.h"
#include "compat.h"
#include "inbox.h"
#include "shared.h"

/* Touching new memory is expensive, so only an ingest of this size repays it. */
#define WORTHWHILE_BYTES (1024 * 1024)

typedef struct Inbox
{
	StringInfoData message;
	const char *unread; /* in the message, or in a slot */
	size_t unread_bytes;
	size_t total_bytes;
	int granted; /* slots that the gateway may fill, or has */
	int next_slot;
	bool done;
} Inbox;

/* COPY's callback takes no argument of ours. */
static Inbox inbox;

static void
inbox_grant_free_slots(void)
{
	static const char grant = AFS_MESSAGE_SLOT_GRANTED;

	if (inbox.total_bytes > WORTHWHILE_BYTES)
		afs_shared_offer();
	/* The last read of a slot must come before the gateway writes it again. */
	pg_memory_barrier();
	for (; afs_shared() != NULL && inbox.granted < AFS_SLOT_COUNT; inbox.granted++)
		(void) pq_putmessage(PqMsg_CopyData, &grant, sizeof(grant));
	(void) pq_flush();
}

static int
inbox_read_message(void)
{
	int type;

	/* A cancel in the middle of a message would lose the protocol's place. */
	HOLD_CANCEL_INTERRUPTS();
	pq_startmsgread();
	type = pq_getbyte();
	if (type == EOF || pq_getmessage(&inbox.message, PQ_LARGE_MESSAGE_LIMIT) != 0)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("the gateway hung up during an ingest"));
	RESUME_CANCEL_INTERRUPTS();
	return type;
}

static void
inbox_refill(void)
{
	int type;

	inbox_grant_free_slots();
	type = inbox_read_message();
	if (type == PqMsg_CopyDone)
		inbox.done = true;
	else if (type == PqMsg_CopyFail)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED),
				errmsg("COPY from stdin failed: %s", pq_getmsgstring(&inbox.message)));
	else if (type == PqMsg_CopyData && inbox.message.len > 0)
	{
		inbox.unread = inbox.message.data;
		inbox.unread_bytes = inbox.message.len;
	}
	else if (type == PqMsg_CopyData && inbox.granted > 0)
	{
		uint32 length = pg_atomic_read_u32(&afs_shared()->in_lengths[inbox.next_slot]);

		pg_read_barrier();
		inbox.unread = afs_shared()->in[inbox.next_slot];
		inbox.unread_bytes = Min(length, AFS_IN_SLOT_BYTES);
		inbox.next_slot = (inbox.next_slot + 1) % AFS_SLOT_COUNT;
		inbox.granted--;
	}
	else
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("unexpected message type 0x%02X during an ingest", type));
	inbox.total_bytes += inbox.unread_bytes;
}

/* COPY parses its own copy of the bytes, which the gateway cannot change meanwhile. */
static int
inbox_read(void *out, int least, int most)
{
	int count = 0;

	while (count < least && !inbox.done)
	{
		size_t step;

		if (inbox.unread_bytes == 0)
		{
			inbox_refill();
			continue;
		}
		step = Min(inbox.unread_bytes, (size_t) (most - count));
		memcpy((char *) out + count, inbox.unread, step);
		inbox.unread += step;
		inbox.unread_bytes -= step;
		count += step;
	}
	return count;
}

/* As DoCopy does. COPY finds the table's entry in the parse state. */
static void
inbox_check_privileges(ParseState *parse, Relation table, List *columns)
{
	ParseNamespaceItem *item =
		addRangeTableEntryForRelation(parse, table, RowExclusiveLock, NULL, false, false);
	AfsCheckedRelation *checked = AFS_CHECKED_RELATION_OF(item);
	ListCell *cell;

	checked->requiredPerms = ACL_INSERT;
	foreach (cell, CopyGetAttnums(RelationGetDescr(table), table, columns))
		checked->insertedCols = bms_add_member(
			checked->insertedCols, lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);
	(void) afs_check_privileges(parse);
}

bool
afs_inbox_copy(const Node *statement, const char *text, QueryCompletion *completion)
{
	const CopyStmt *copy = (const CopyStmt *) statement;
	ParseState *parse;
	Relation table;
	CopyFromState state;
	uint64 rows;

	if (!afs_shared_slots || XactReadOnly || !IsA(statement, CopyStmt) || !copy->is_from ||
		copy->filename != NULL || copy->whereClause != NULL)
		return false;
	table = table_openrv(copy->relation, RowExclusiveLock);
	if (check_enable_rls(RelationGetRelid(table), InvalidOid, false) == RLS_ENABLED)
	{
		table_close(table, NoLock);
		return false;
	}
	parse = make_parsestate(NULL);
	parse->p_sourcetext = text;
	inbox_check_privileges(parse, table, copy->attlist);

	inbox = (Inbox){0};
	initStringInfo(&inbox.message);
	state =
		BeginCopyFrom(parse, table, NULL, NULL, false, inbox_read, copy->attlist, copy->options);
	rows = afs_bulk_insert_is_possible(state) ? afs_bulk_insert(state) : CopyFrom(state);
	EndCopyFrom(state);

	table_close(table, NoLock);
	free_parsestate(parse);
	SetQueryCompletion(completion, CMDTAG_COPY, rows);
	CommandCounterIncrement();
	return true;
}
