/*
 * The comments with which the gateway opens SQL that needs the module's attention.
 *
 * No client can make a request. The comment counts only at the very start of a protocol message's
 * SQL, and so never in SQL that a function runs. If a client's own SQL opens with such a comment,
 * the gateway alters the comment.
 */
#ifndef AFS_REQUESTS_H
#define AFS_REQUESTS_H

#include "tcop/tcopprot.h"

/* Describe the prepared statement whose name follows UNLISTEN. */
#define AFS_REQUEST_STATEMENT "/* arrow_flight_sql: describe the statement"
/* The same for one that was parsed earlier, but say nothing if it needs parsing again. */
#define AFS_REQUEST_IF_VALID "/* arrow_flight_sql: describe if valid"
/* The same, but fail, so that the execution which is already on its way is skipped. */
#define AFS_REQUEST_OR_FAIL AFS_REQUEST_TRIAL "/* arrow_flight_sql: describe or fail"
/* Describe the types that follow as "OID TYPMOD" pairs. */
#define AFS_REQUEST_TYPES "/* arrow_flight_sql: describe types"
/* Plan the next statement, and say whether its scan can be shared. */
#define AFS_REQUEST_PROBE "/* arrow_flight_sql: probe"
/* Run only a share of the next statement's scan. */
#define AFS_REQUEST_SHARE "/* arrow_flight_sql: scan share"
/* Send the session's settings, and say what would be lost with its backend. */
#define AFS_REQUEST_STATE "/* arrow_flight_sql: session state"
/* Keep the names in the gateway's own SQL within pg_catalog, and undo that. */
#define AFS_REQUEST_RESTRICT_PATH "/* arrow_flight_sql: restrict search_path"
#define AFS_REQUEST_RESTORE_PATH "/* arrow_flight_sql: restore search_path"
/* The gateway only wants to know whether this parses. */
#define AFS_REQUEST_TRIAL "/* arrow_flight_sql: trial */ "
/* A COPY whose data may come through shared slots. */
#define AFS_REQUEST_INGEST "/* arrow_flight_sql: ingest"
/* Several statements of a client's, which have not been described. */
#define AFS_REQUEST_SCRIPT "/* arrow_flight_sql: script"

/* Whether the SQL of the message that is being handled opens with the request. */
static inline bool
afs_is_request(const char *request)
{
	return debug_query_string != NULL && strncmp(debug_query_string, request, strlen(request)) == 0;
}

#endif
