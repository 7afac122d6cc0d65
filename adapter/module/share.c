/*
 * Lets several backends each scan a share of the same tables.
 *
 * The backends know nothing of each other. The gateway gives them one snapshot and one statement,
 * and each reads every Nth stripe of blocks. Which block is whose does not depend on a table's
 * size, which they may see differently, and is the same in the next query, when their page tables
 * are warm.
 *
 * First the gateway probes: the statement is planned but not run, and if it can be shared the
 * answer is an offer, with a fingerprint of the plan. A backend whose plan has another one refuses
 * to scan.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "share.h"

/* The flags of an offer. */
#define OFFER_IS_LARGE 1
#define OFFER_NEEDS_SNAPSHOT 2
#define OFFER_UNDER_SAVEPOINT 4

typedef enum Request
{
	REQUEST_NONE,
	REQUEST_PROBE,
	REQUEST_SCAN,
} Request;

static Request request;
static int request_level;
static bool partial;
static uint32 share_index;
static uint32 share_count;
static uint32 stripe_blocks;
static uint64 expected_fingerprint;

void
afs_share_request_probe(void)
{
	request = REQUEST_PROBE;
	request_level = GetCurrentTransactionNestLevel();
}

void
afs_share_request_scan(const char *numbers)
{
	if (sscanf(numbers, "%u %u %u %lu", &share_index, &share_count, &stripe_blocks,
			   &expected_fingerprint) != 4 ||
		share_index >= share_count || stripe_blocks == 0)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION), errmsg("invalid share of a scan"));
	request = REQUEST_SCAN;
	request_level = GetCurrentTransactionNestLevel();
}

/* A stable function, such as now(), can differ from one backend to the next. */
static bool
share_depends_on_backend(PlanState *node, void *context)
{
	const Plan *plan = node->plan;

	return contain_mutable_functions((Node *) plan->qual) ||
		   (IsA(plan, Result) &&
			contain_mutable_functions(((const Result *) plan)->resconstantqual)) ||
		   planstate_tree_walker(node, share_depends_on_backend, context);
}

static bool
share_is_possible(const QueryDesc *query, List *scans)
{
	ListCell *cell;

	/* Others cannot see this transaction's writes, nor take its predicate locks. */
	if (scans == NIL || TransactionIdIsValid(GetTopTransactionIdIfAny()) ||
		IsolationIsSerializable() || query->plannedstmt->subplans != NIL ||
		share_depends_on_backend(query->planstate, NULL))
		return false;
	foreach (cell, scans)
		if (RelationUsesLocalBuffers(((ScanState *) lfirst(cell))->ss_currentRelation))
			return false;
	return true;
}

/* It is a sum, because the order of partitions in a plan may depend on their sizes. */
static uint64
share_fingerprint(List *scans)
{
	uint64 sum = 0;
	ListCell *cell;

	foreach (cell, scans)
	{
		const ScanState *scan = lfirst(cell);
		Relation table = scan->ss_currentRelation;
		/* A table that has been rewritten or truncated has a new file. */
		char *text =
			psprintf("%u %u %s %s", RelationGetRelid(table), table->rd_rel->relfilenode,
					 nodeToString(scan->ps.plan->qual), nodeToString(scan->ps.plan->targetlist));

		sum += hash_bytes_extended((const unsigned char *) text, (int) strlen(text), 0);
		pfree(text);
	}
	return sum;
}

static void
share_offer(List *scans)
{
	bool needs_snapshot = IsTransactionBlock() && IsolationUsesXactSnapshot();
	uint64 blocks = 0;
	StringInfoData message;
	ListCell *cell;

	foreach (cell, scans)
		blocks += RelationGetNumberOfBlocks(((ScanState *) lfirst(cell))->ss_currentRelation);

	pq_beginmessage(&message, PqMsg_CopyData);
	pq_sendbyte(&message, AFS_MESSAGE_SHARES_OFFERED);
	pq_sendbyte(&message, (blocks >= (uint64) min_parallel_table_scan_size ? OFFER_IS_LARGE : 0) |
							  (needs_snapshot ? OFFER_NEEDS_SNAPSHOT : 0) |
							  (IsSubTransaction() ? OFFER_UNDER_SAVEPOINT : 0));
	pq_sendint64(&message, blocks);
	pq_sendint64(&message, share_fingerprint(scans));
	pq_endmessage(&message);
}

bool
afs_share_begin(const QueryDesc *query, List *scans)
{
	Request taken = request;
	bool possible = taken != REQUEST_NONE && share_is_possible(query, scans);

	request = REQUEST_NONE;
	partial = taken == REQUEST_SCAN;
	if (partial && (!possible || share_fingerprint(scans) != expected_fingerprint))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the query's tables or its plan have changed since its scan was shared out"),
				errhint("Execute the query again."));
	if (taken == REQUEST_PROBE && possible)
		share_offer(scans);
	return taken != REQUEST_PROBE;
}

bool
afs_share_is_partial(void)
{
	return partial;
}

bool
afs_share_next_stripe(HeapScanDesc heap, uint64 *cursor)
{
	Relation table = heap->rs_base.rs_rd;
	/* Each table starts with another backend, so that many small partitions are spread too. */
	uint64 stripe =
		((uint64) share_index + RelationGetRelid(table)) % share_count + *cursor * share_count;
	uint64 first = stripe * stripe_blocks;

	if ((*cursor)++ > 0)
	{
		table_rescan(&heap->rs_base, NULL);
		/* For the table's statistics this is still one scan. */
		if (pgstat_should_count_relation(table))
			AFS_SCANS(table)--;
	}
	if (first >= heap->rs_nblocks)
		return false;
	heap_setscanlimits(&heap->rs_base, (BlockNumber) first,
					   Min(stripe_blocks, heap->rs_nblocks - first));
	return true;
}

/* A request whose statement failed before it could start must not apply to the next. */
static void
share_forget(XactEvent event pg_attribute_unused(), void *context pg_attribute_unused())
{
	request = REQUEST_NONE;
}

static void
share_forget_under_savepoint(SubXactEvent event, SubTransactionId own pg_attribute_unused(),
							 SubTransactionId parent pg_attribute_unused(),
							 void *context pg_attribute_unused())
{
	if (event == SUBXACT_EVENT_ABORT_SUB && GetCurrentTransactionNestLevel() <= request_level)
		request = REQUEST_NONE;
}

void
afs_share_init(void)
{
	RegisterXactCallback(share_forget, NULL);
	RegisterSubXactCallback(share_forget_under_savepoint, NULL);
}
