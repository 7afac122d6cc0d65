/*
 * Tells the gateway the Arrow types of a statement's columns and parameters.
 *
 * The protocol's own Describe gives only type OIDs, and has no hook. So the gateway asks by
 * sending a Parse, which it never executes, of a harmless statement that opens with one of the
 * comments in requests.h. That needs no function in any database, shares a round trip with the real
 * Parse, and leaves no trace in pg_stat_statements. It reveals nothing that pg_type does not.
 * The requests for other files arrive the same way, and are passed on.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/prepare.h"
#include "libpq/pqformat.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "describe.h"
#include "effect.h"
#include "parameter_use.h"
#include "requests.h"
#include "result_columns.h"
#include "search_path.h"
#include "session.h"
#include "share.h"
#include "types.h"

static post_parse_analyze_hook_type next_hook;
static emit_log_hook_type next_log_hook;

static void
describe_begin(StringInfo message, bool returns_rows, bool pure_read)
{
	pq_beginmessage(message, PqMsg_CopyData);
	pq_sendbyte(message, AFS_MESSAGE_DESCRIPTION);
	pq_sendbyte(message, returns_rows);
	pq_sendbyte(message, pure_read);
}

static void
describe_column(StringInfo message, const char *name, const ArrowType *type)
{
	pq_sendbyte(message, 'c');
	pq_sendstring(message, name);
	afs_arrow_type_send(message, type);
}

static void
describe_columns(StringInfo message, TupleDesc columns)
{
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		describe_column(message, NameStr(column->attname), afs_column_type(column));
	}
}

void
afs_describe_result(TupleDesc columns)
{
	StringInfoData message;

	describe_begin(&message, true, true);
	describe_columns(&message, columns);
	pq_endmessage(&message);
}

void
afs_refuse_client_copy(const Node *statement)
{
	if (IsA(statement, CopyStmt) && ((const CopyStmt *) statement)->filename == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("COPY to or from the client is not supported over Flight SQL"),
				errhint("Use a query to read rows, and bulk ingest to write them."));
}

static void
describe_statement(CachedPlanSource *source)
{
	ParameterUse *uses = afs_parameter_uses(source->query_list, source->num_params);
	StringInfoData message;

	if (source->num_params > PG_UINT16_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a statement can have at most %d parameters", PG_UINT16_MAX));
	if (source->raw_parse_tree != NULL)
		afs_refuse_client_copy(source->raw_parse_tree->stmt);
	describe_begin(&message, source->resultDesc != NULL,
				   source->resultDesc != NULL && afs_is_pure_read(source->query_list));
	if (source->resultDesc != NULL)
		describe_columns(&message, afs_statement_columns(source, source->resultDesc));

	for (int i = 0; i < source->num_params; i++)
	{
		pq_sendbyte(&message, 'p');
		afs_arrow_type_send(&message, afs_arrow_type(source->param_types[i], -1));
		pq_sendbyte(&message, uses[i].count > 0 && uses[i].stored == uses[i].count);
		pq_sendint32(&message, uses[i].scale);
		afs_arrow_type_send(&message, afs_arrow_type(source->param_types[i], uses[i].typmod));
	}
	pq_endmessage(&message);
}

static bool
describe_is_utility(const CachedPlanSource *source)
{
	return source->query_list != NIL &&
		   linitial_node(Query, source->query_list)->commandType == CMD_UTILITY;
}

/* Takes the locks that parsing took. A relation that is only named by a regclass gets none. */
static bool
describe_lock_relations(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, describe_lock_relations, context,
								 QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		const RangeTblEntry *entry = (RangeTblEntry *) node;

		if (entry->rellockmode != NoLock)
			LockRelationOid(entry->relid, entry->rellockmode);
		return false;
	}
	return expression_tree_walker(node, describe_lock_relations, context);
}

/*
 * PostgreSQL would itself analyse an outdated statement again, but with the parameter types that it
 * inferred the first time, and only if the result keeps its shape.
 */
static void
describe_if_valid(const char *name, bool or_fail)
{
	PreparedStatement *statement = FetchPreparedStatement(name, false);

	/* Taking a lock takes in the news of any change, and keeps out further ones. */
	if (statement != NULL && statement->plansource->is_valid)
		(void) describe_lock_relations((Node *) statement->plansource->query_list, NULL);
	/* The columns of an EXECUTE or a FETCH can change without notice. */
	if (statement != NULL && !statement->from_sql && statement->plansource->is_valid &&
		!describe_is_utility(statement->plansource) &&
		(statement->plansource->search_path == NULL ||
		 afs_search_path_is_current(statement->plansource->search_path)))
		describe_statement(statement->plansource);
	else if (or_fail)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PSTATEMENT),
				errmsg("prepared statement \"%s\" must be parsed again", name));
}

static void
describe_types(const char *pairs)
{
	StringInfoData message;

	describe_begin(&message, true, true);
	for (;;)
	{
		char *end;
		Oid oid = (Oid) strtoul(pairs, &end, 10);
		int32 typmod;

		if (end == pairs)
			break;
		typmod = (int32) strtol(end, &end, 10);
		describe_column(&message, "", afs_arrow_type(oid, Max(-1, Min(typmod, PG_INT32_MAX / 2))));
		pairs = end;
	}
	pq_endmessage(&message);
}

static void
describe_hook(ParseState *state, Query *query, JumbleState *jumble)
{
	const char *name;

	if (next_hook != NULL)
		next_hook(state, query, jumble);
	if (!afs_is_flight_session || query->utilityStmt == NULL ||
		!IsA(query->utilityStmt, UnlistenStmt))
		return;

	name = ((UnlistenStmt *) query->utilityStmt)->conditionname;
	if (name == NULL)
		return;
	if (afs_is_request(AFS_REQUEST_STATEMENT))
		describe_statement(FetchPreparedStatement(name, true)->plansource);
	else if (afs_is_request(AFS_REQUEST_IF_VALID))
		describe_if_valid(name, false);
	else if (afs_is_request(AFS_REQUEST_OR_FAIL))
		describe_if_valid(name, true);
	else if (afs_is_request(AFS_REQUEST_PROBE))
		afs_share_request_probe();
	else if (afs_is_request(AFS_REQUEST_SHARE))
		afs_share_request_scan(debug_query_string + strlen(AFS_REQUEST_SHARE));
	else if (afs_is_request(AFS_REQUEST_TYPES))
		describe_types(debug_query_string + strlen(AFS_REQUEST_TYPES));
	else if (afs_is_request(AFS_REQUEST_RESTRICT_PATH))
		afs_search_path_restrict();
	else if (afs_is_request(AFS_REQUEST_RESTORE_PATH))
		afs_search_path_restore();
	else if (afs_is_request(AFS_REQUEST_STATE))
		afs_session_send_state();
}

/*
 * A trial that does not parse is no error of the client's. The gateway repeats without the comment
 * what really fails. A lack of privilege is always logged.
 */
static void
describe_log_hook(ErrorData *error)
{
	if (afs_is_flight_session && error->elevel == ERROR &&
		error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE && afs_is_request(AFS_REQUEST_TRIAL))
		error->output_to_server = false;
	else if (next_log_hook != NULL)
		next_log_hook(error);
}

void
afs_describe_init(void)
{
	next_log_hook = emit_log_hook;
	emit_log_hook = describe_log_hook;
	next_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = describe_hook;
}
