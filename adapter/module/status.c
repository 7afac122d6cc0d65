/*
 * The function behind the extension's views.
 *
 * The gateway answers each connection to its status socket with a line for itself and a line for
 * each session. The supervisor keeps a line in a file, which can be read while the gateway is down.
 * A line is a backend's process id, or 0, and then a JSON object in ASCII.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "catalog/pg_authid.h"
#include "common/string.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "arrow_flight_sql.h"

/* A gateway that is this slow to answer counts as down. */
#define ANSWER_TIMEOUT_SECONDS 5

PG_FUNCTION_INFO_V1(afs_status);

/* This is pg_stat_activity's rule. */
static bool
status_is_visible(int pid)
{
	const PGPROC *backend = pid != 0 ? BackendPidGetProc(pid) : NULL;

	return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
		   (backend != NULL && has_privs_of_role(GetUserId(), backend->roleId));
}

/* Appends all that can be read, and closes the descriptor. */
static void
status_read(StringInfo text, int descriptor)
{
	char chunk[4096];
	ssize_t length;

	while ((length = read(descriptor, chunk, sizeof(chunk))) > 0 || (length < 0 && errno == EINTR))
		appendBinaryStringInfo(text, chunk, (int) Max(length, 0));
	close(descriptor);
}

static void
status_ask_gateway(StringInfo text)
{
	const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = AFS_STATUS_SOCKET};
	const struct timeval timeout = {.tv_sec = ANSWER_TIMEOUT_SECONDS};
	int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (descriptor < 0)
		ereport(ERROR, errcode_for_socket_access(), errmsg("could not create a socket: %m"));
	(void) setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	(void) setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	/* If the gateway is down, the read fails too. */
	(void) connect(descriptor, (const struct sockaddr *) &address, sizeof(address));
	status_read(text, descriptor);
}

Datum
afs_status(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	StringInfoData text;
	int file;

	InitMaterializedSRF(fcinfo, 0);
	initStringInfo(&text);
	file = BasicOpenFile(AFS_SUPERVISOR_FILE, O_RDONLY);
	if (file >= 0)
		status_read(&text, file);
	status_ask_gateway(&text);

	for (char *line = text.data, *end; (end = strchr(line, '\n')) != NULL; line = end + 1)
	{
		char *details;
		int pid = strtoint(line, &details, 10);
		Datum values[] = {Int32GetDatum(pid), PointerGetDatum(cstring_to_text_with_len(
												  details, (int) (end - details)))};
		bool nulls[] = {pid == 0, !status_is_visible(pid)};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
