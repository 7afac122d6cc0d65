/*
 * The background worker that starts, configures, watches and restarts the gateway.
 *
 * The gateway is this worker's child and not the postmaster's, so its death, however violent,
 * never looks like a crashed backend. It cannot reach PostgreSQL's shared memory. It reads its
 * configuration from standard input, a line of JSON at start and on each reload, and stops when
 * that pipe closes. What it writes to standard error goes to the server log.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/memutils.h"
#include "utils/pidfile.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "arrow_flight_sql.h"

#define GATEWAY_NAME "arrow_flight_sql_gateway"
#define FIRST_BACKOFF_MS 250
#define LONGEST_BACKOFF_MS 30000
#define HEALTHY_AFTER_MS 2000
#define SHUTDOWN_POLL_MS 1000
/* Longer than the time that the gateway gives running calls to finish. */
#define KILL_AFTER_MS 5000

typedef struct Gateway
{
	pid_t pid;
	int config_fd; /* its standard input; -1 once it has been told to stop */
	int log_fd;    /* its standard error */
	StringInfoData partial_line;
	char last_warning[1024];
} Gateway;

PGDLLEXPORT void afs_supervisor_main(Datum unused);

static char *
supervisor_gateway_path(void)
{
	Dl_info library;
	char *directory;

	if (afs_gateway_path[0] != '\0')
		return afs_gateway_path;
	if (dladdr(&afs_uri, &library) == 0)
		return psprintf("%s/" GATEWAY_NAME, pkglib_path);
	directory = pstrdup(library.dli_fname);
	get_parent_directory(directory);
	return psprintf("%s/" GATEWAY_NAME, directory);
}

/*
 * When memory runs out, the kernel is to kill the gateway, which costs only the Flight sessions. A
 * killed backend would restart the whole cluster.
 */
static void
supervisor_volunteer_for_oom(void)
{
	static const char highest[] = "1000";
	int fd = open("/proc/self/oom_score_adj", O_WRONLY);

	if (fd < 0 || write(fd, highest, strlen(highest)) < 0)
		dprintf(STDERR_FILENO, "warning: could not raise the gateway's oom_score_adj: %s\n",
				strerror(errno));
}

/* Runs in the forked child, which must never return into PostgreSQL. */
static void
supervisor_exec(char *path, int config_fd, int log_fd)
{
	char *const arguments[] = {path, NULL};
	/* No PG* variable may stand in for what a client failed to give. */
	char *const environment[] = {NULL};

	/* Signals that the postmaster aims at this worker's process group are not for the gateway. */
	(void) setsid();
	(void) prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (dup2(config_fd, STDIN_FILENO) >= 0 && dup2(log_fd, STDERR_FILENO) >= 0)
	{
		supervisor_volunteer_for_oom();
		closefrom(STDERR_FILENO + 1);
		execve(path, arguments, environment);
	}
	dprintf(STDERR_FILENO,
			"warning: could not run the gateway \"%s\": %s; install it there, or set "
			"arrow_flight_sql.gateway_path\n",
			path, strerror(errno));
	_exit(127);
}

static void
supervisor_start(Gateway *gateway)
{
	char *path = supervisor_gateway_path();
	int config_pipe[2];
	int log_pipe[2];

	/* On an error this worker exits, and the postmaster starts another. */
	if (pipe(config_pipe) < 0 || pipe(log_pipe) < 0)
		ereport(ERROR, errmsg("arrow_flight_sql: could not create a pipe: %m"));
	fflush(NULL);
	gateway->pid = fork();
	if (gateway->pid < 0)
		ereport(ERROR, errmsg("arrow_flight_sql: could not fork the gateway: %m"));
	if (gateway->pid == 0)
		supervisor_exec(path, config_pipe[0], log_pipe[1]);

	close(config_pipe[0]);
	close(log_pipe[1]);
	gateway->config_fd = config_pipe[1];
	gateway->log_fd = log_pipe[0];
	/* A gateway that has stopped reading must not be able to block a shutdown. */
	(void) pg_set_noblock(gateway->config_fd);
	initStringInfo(&gateway->partial_line);
	gateway->last_warning[0] = '\0';
}

static void
supervisor_append_text(StringInfo json, const char *key, const char *value)
{
	appendStringInfo(json, ",\"%s\":", key);
	escape_json(json, value != NULL ? value : "");
}

static void
supervisor_send_config(Gateway *gateway)
{
	static const char *const forwarded[] = {
		"listen_addresses",
		"unix_socket_directories",
		"ssl_cert_file",
		"ssl_key_file",
		"ssl_min_protocol_version",
		"ssl_max_protocol_version",
		"ssl_ca_file",
		"ssl_crl_file",
		"ssl_crl_dir",
	};
	int max_sessions = afs_max_sessions >= 0 ? afs_max_sessions : Max(1, MaxConnections * 3 / 4);
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfo(&json,
					 "{\"port\":%d,\"max_sessions\":%d,\"stall_timeout\":%d,"
					 "\"authentication_timeout\":%d",
					 PostPortNumber, max_sessions, afs_stall_timeout, AuthenticationTimeout);
	appendStringInfo(&json, ",\"postmaster_pid\":%d,\"memory_limit\":%d", (int) PostmasterPid,
					 afs_memory_megabytes);
	appendStringInfo(&json, ",\"total_spool_limit\":%d", afs_total_spool_megabytes);
	supervisor_append_text(&json, "version", AFS_VERSION);
	supervisor_append_text(&json, "secret", afs_secret);
	supervisor_append_text(&json, "uri", afs_uri);
	supervisor_append_text(&json, "socket_directory", afs_socket_directory);
	for (size_t i = 0; i < lengthof(forwarded); i++)
		supervisor_append_text(&json, forwarded[i], GetConfigOption(forwarded[i], true, false));
	appendStringInfoString(&json, "}\n");

	/* A gateway that is already gone is reported when it is reaped. */
	if (write(gateway->config_fd, json.data, json.len) != json.len && errno != EPIPE)
		ereport(LOG, errmsg("arrow_flight_sql: could not configure the gateway: %m"));
	pfree(json.data);
}

/* Logs the whole lines that the gateway has written. Returns false once it has exited. */
static bool
supervisor_relay_log(Gateway *gateway)
{
	static const char warning[] = "warning: ";
	StringInfo line = &gateway->partial_line;
	char chunk[1024];
	ssize_t length = read(gateway->log_fd, chunk, sizeof(chunk));

	for (ssize_t i = 0; i < length; i++)
	{
		if (chunk[i] != '\n')
		{
			appendStringInfoChar(line, chunk[i]);
			continue;
		}
		if (strncmp(line->data, warning, strlen(warning)) == 0)
		{
			strlcpy(gateway->last_warning, line->data + strlen(warning),
					sizeof(gateway->last_warning));
			ereport(WARNING, errmsg("arrow_flight_sql: %s", line->data + strlen(warning)));
		}
		else
			ereport(LOG, errmsg("arrow_flight_sql: %s", line->data));
		resetStringInfo(line);
	}
	return length > 0 || (length < 0 && errno == EINTR);
}

/*
 * A smart shutdown signals workers only after the last session has left, which an idle Flight
 * session might never do. The status line of postmaster.pid is the only earlier sign of it.
 */
static bool
supervisor_server_is_stopping(void)
{
	char line[MAXPGPATH + 2];
	bool stopping = false;
	FILE *file;

	if (ShutdownRequestPending)
		return true;
	if ((file = AllocateFile("postmaster.pid", "r")) == NULL)
		return false;
	for (int number = 1; fgets(line, sizeof(line), file) != NULL; number++)
		if (number == LOCK_FILE_LINE_PM_STATUS)
			stopping = strncmp(line, PM_STATUS_STOPPING, strlen(PM_STATUS_STOPPING)) == 0;
	FreeFile(file);
	return stopping;
}

/* Returns true if the configuration was reloaded. */
static bool
supervisor_handle_signals(void)
{
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	if (!ConfigReloadPending)
		return false;
	ConfigReloadPending = false;
	ProcessConfigFile(PGC_SIGHUP);
	return true;
}

/* Looks after a running gateway until it exits, and returns its wait status. */
static int
supervisor_watch(Gateway *gateway)
{
	TimestampTz stop_requested = 0;
	int status = 0;

	supervisor_send_config(gateway);
	for (;;)
	{
		int events = WaitLatchOrSocket(
			MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
			gateway->log_fd, SHUTDOWN_POLL_MS, PG_WAIT_EXTENSION);

		if (supervisor_handle_signals() && gateway->config_fd >= 0)
			supervisor_send_config(gateway);
		if ((events & WL_SOCKET_READABLE) && !supervisor_relay_log(gateway))
			break;

		if (gateway->config_fd >= 0 && supervisor_server_is_stopping())
		{
			close(gateway->config_fd);
			gateway->config_fd = -1;
		}
		/* A smart shutdown asks only when every backend has gone, and with it every write. */
		if (ShutdownRequestPending && stop_requested == 0)
			stop_requested = GetCurrentTimestamp();
		if (ShutdownRequestPending &&
			TimestampDifferenceExceeds(stop_requested, GetCurrentTimestamp(), KILL_AFTER_MS))
			break;
	}

	/* Harmless if it has exited; otherwise it is what keeps the wait below short. */
	(void) kill(gateway->pid, SIGKILL);
	while (waitpid(gateway->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	if (gateway->config_fd >= 0)
		close(gateway->config_fd);
	close(gateway->log_fd);
	return status;
}

/* Writes the supervisor's line for status.c. last_error is NULL until a gateway has failed. */
static void
supervisor_publish(int restarts, char *last_error)
{
	StringInfoData line;
	FILE *file = AllocateFile(AFS_SUPERVISOR_FILE, "w");

	/* Only the extension's view would miss it. */
	if (file == NULL)
		return;
	initStringInfo(&line);
	appendStringInfo(&line, "0 {\"restarts\":%d", restarts);
	if (last_error != NULL)
	{
		for (char *c = last_error; *c != '\0'; c++)
			*c = IS_HIGHBIT_SET(*c) ? '?' : *c;
		supervisor_append_text(&line, "last_error", last_error);
	}
	fprintf(file, "%s}\n", line.data);
	FreeFile(file);
}

/* A reload ends the wait, so a corrected setting takes effect at once. */
static void
supervisor_wait(long milliseconds)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
					 PG_WAIT_EXTENSION);
	(void) supervisor_handle_signals();
}

void
afs_supervisor_main(Datum unused pg_attribute_unused())
{
	MemoryContext attempt =
		AllocSetContextCreate(TopMemoryContext, "arrow_flight_sql gateway", ALLOCSET_SMALL_SIZES);
	long backoff_ms = FIRST_BACKOFF_MS;
	int restarts = 0;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(attempt);
	supervisor_publish(restarts, NULL);

	while (!supervisor_server_is_stopping())
	{
		TimestampTz started = GetCurrentTimestamp();
		Gateway gateway;
		const char *uri;
		int status;

		MemoryContextReset(attempt);
		if (afs_uri[0] == '\0')
		{
			supervisor_wait(LONGEST_BACKOFF_MS);
			continue;
		}
		uri = pstrdup(afs_uri);
		supervisor_start(&gateway);
		status = supervisor_watch(&gateway);
		/* A gateway ends well when the server stops, or when arrow_flight_sql.uri has changed. */
		if (supervisor_server_is_stopping() || (status == 0 && strcmp(uri, afs_uri) != 0))
			continue;

		if (TimestampDifferenceExceeds(started, GetCurrentTimestamp(), HEALTHY_AFTER_MS))
			backoff_ms = FIRST_BACKOFF_MS;
		ereport(LOG, errmsg("arrow_flight_sql: the gateway stopped (%s); restarting it in %ld ms",
							wait_result_to_str(status), backoff_ms));
		/* A gateway that gives up says why. */
		supervisor_publish(++restarts, WIFEXITED(status) && gateway.last_warning[0] != '\0'
										   ? gateway.last_warning
										   : wait_result_to_str(status));
		supervisor_wait(backoff_ms);
		backoff_ms = Min(backoff_ms * 2, LONGEST_BACKOFF_MS);
	}

	/* Status 0 would unregister the worker, and a stray SIGTERM would end Flight for good. */
	proc_exit(ShutdownRequestPending ? 1 : 0);
}

void
afs_supervisor_init(void)
{
	BackgroundWorker worker = {
		.bgw_name = "arrow_flight_sql supervisor",
		.bgw_type = "arrow_flight_sql supervisor",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = 1,
		.bgw_library_name = "arrow_flight_sql",
		.bgw_function_name = "afs_supervisor_main",
	};
	Dl_info library;

	/* The library may have been preloaded by a path that its bare name would not find. */
	if (dladdr(&afs_uri, &library) != 0 &&
		strlen(library.dli_fname) < sizeof(worker.bgw_library_name))
		strlcpy(worker.bgw_library_name, library.dli_fname, sizeof(worker.bgw_library_name));
	RegisterBackgroundWorker(&worker);
}
