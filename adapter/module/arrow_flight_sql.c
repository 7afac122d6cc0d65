/*
 * The module's entry point and settings.
 *
 * The postmaster loads this once. It then keeps the gateway running (supervisor.c), checks the
 * logins that the gateway makes (login.c), and has those backends send their results as Arrow
 * columns (receiver.c). Any other backend pays one branch per hook.
 */
#include "postgres.h"

#include <limits.h>

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "arrow_flight_sql.h"
#include "autocommit.h"
#include "page_plan.h"
#include "share.h"
#include "shared.h"
#include "types.h"

PG_MODULE_MAGIC;

/* Below the gateway's limit on a connection's calls, so that all partitions can be open at once. */
#define MOST_SHARES 64

PGDLLEXPORT void _PG_init(void);

char *afs_uri;
char *afs_gateway_path;
char *afs_socket_directory;
int afs_max_sessions;
int afs_memory_megabytes;
int afs_stall_timeout;
int afs_total_spool_megabytes;
int afs_spool_limit_kilobytes;
int afs_max_batch_rows;
int afs_batch_kilobytes;
bool afs_page_scan;
bool afs_shared_slots;
bool afs_numeric_as_float;
bool afs_numeric_as_text;
bool afs_wide_numeric_as_text;
bool afs_array_as_text;
bool afs_composite_as_struct;
bool afs_uuid_as_text;
bool afs_interval_as_text;

/* These are only ever read through SHOW or ParameterStatus. */
static int session_timeout;
static int option_serial;
static int compression;
static int scan_workers;
static int partitions;
static char *version;
static char *last_scan;
static char *shared_memory_state;

static const struct config_enum_entry compressions[] = {
	{"off", 0, false}, {"lz4", 1, false}, {"zstd", 2, false}, {"auto", 3, false}, {NULL, 0, false},
};

static void
define_gateway_settings(void)
{
	DefineCustomStringVariable("arrow_flight_sql.uri", "Where to listen for Flight SQL clients.",
							   "grpc://HOST:PORT, or grpc+tls://HOST:PORT to use the ssl_* files. "
							   "Empty turns Flight SQL off.",
							   &afs_uri, "grpc://127.0.0.1:15432", PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomStringVariable("arrow_flight_sql.gateway_path", "The gateway executable.",
							   "Empty means arrow_flight_sql_gateway beside the library.",
							   &afs_gateway_path, "", PGC_POSTMASTER, GUC_SUPERUSER_ONLY, NULL,
							   NULL, NULL);
	DefineCustomStringVariable("arrow_flight_sql.socket_directory",
							   "The Unix socket directory that the gateway logs in through.",
							   "Empty means TCP loopback.", &afs_socket_directory, "", PGC_SIGHUP,
							   GUC_SUPERUSER_ONLY, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"arrow_flight_sql.memory_limit", "The memory that the gateway aims to stay within.",
		"0 means a third of what the control group or the machine has.", &afs_memory_megabytes, 0,
		0, INT_MAX, PGC_SIGHUP, GUC_UNIT_MB, NULL, NULL, NULL);
	DefineCustomIntVariable("arrow_flight_sql.max_sessions", "The most Flight sessions at a time.",
							"-1 means three quarters of max_connections.", &afs_max_sessions, -1,
							-1, INT_MAX, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("arrow_flight_sql.total_spool_limit",
							"How much of their results all sessions together may spill to disk.",
							"-1 means no limit.", &afs_total_spool_megabytes, 8 * 1024, -1, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_MB, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"arrow_flight_sql.stall_timeout",
		"How long a client may stop reading or writing in mid-stream.",
		"Then its result spills to disk, or its upload is ended. -1 means never.",
		&afs_stall_timeout, 60, -1, INT_MAX, PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);
	DefineCustomStringVariable("arrow_flight_sql.version", "The adapter's version.", NULL, &version,
							   AFS_VERSION, PGC_INTERNAL, GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE,
							   NULL, NULL, NULL);
}

static void
define_switch(const char *name, const char *description, bool *variable, bool initially)
{
	DefineCustomBoolVariable(name, description, NULL, variable, initially, PGC_USERSET, 0, NULL,
							 NULL, NULL);
}

static void
define_status(const char *name, const char *description, char **variable, GucShowHook show)
{
	DefineCustomStringVariable(name, description, NULL, variable, "", PGC_INTERNAL,
							   GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE | GUC_NO_SHOW_ALL, NULL,
							   NULL, show);
}

static void
define_session_settings(void)
{
	DefineCustomIntVariable("arrow_flight_sql.session_timeout",
							"Ends a Flight session that has been idle this long.",
							"-1 means never.", &session_timeout, -1, -1, INT_MAX, PGC_USERSET,
							GUC_UNIT_S | GUC_REPORT, NULL, NULL, NULL);
	DefineCustomIntVariable("arrow_flight_sql.spool_limit",
							"How much of its results a session may spill to disk.",
							"-1 means no limit.", &afs_spool_limit_kilobytes, 1024 * 1024, -1,
							INT_MAX, PGC_SUSET, GUC_UNIT_KB | GUC_REPORT, NULL, NULL, NULL);
	/* The gateway sets this with each session option, and so learns which ones a rollback undid. */
	DefineCustomIntVariable("arrow_flight_sql.option_serial", "Counts changes of session options.",
							NULL, &option_serial, 0, 0, INT_MAX, PGC_USERSET,
							GUC_REPORT | GUC_NO_RESET_ALL | GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE,
							NULL, NULL, NULL);
	DefineCustomEnumVariable("arrow_flight_sql.compression", "How results are compressed.",
							 "auto follows the speed of the link.", &compression, 0, compressions,
							 PGC_USERSET, GUC_REPORT, NULL, NULL, NULL);
	DefineCustomIntVariable("arrow_flight_sql.scan_workers",
							"How many backends share a large table scan.",
							"Above 1, the order of the rows is not kept.", &scan_workers, 1, 1,
							MOST_SHARES, PGC_USERSET, GUC_REPORT, NULL, NULL, NULL);
	DefineCustomIntVariable("arrow_flight_sql.partitions",
							"How many endpoints a table scan is offered as.",
							"Each takes a backend.", &partitions, 1, 1, MOST_SHARES, PGC_USERSET,
							GUC_REPORT, NULL, NULL, NULL);
	DefineCustomIntVariable("arrow_flight_sql.max_n_rows_per_record_batch",
							"The most rows in one record batch.", NULL, &afs_max_batch_rows,
							1024 * 1024, 1, INT_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
	/* With its framing, a batch of this size is one write of the gateway's. */
	DefineCustomIntVariable("arrow_flight_sql.batch_size",
							"The size at which a record batch is sent.", NULL, &afs_batch_kilobytes,
							960, 1, 3 * 1024, PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
	define_switch("arrow_flight_sql.page_scan", "Reads plain table scans a page at a time.",
				  &afs_page_scan, true);
	define_status("arrow_flight_sql.last_scan",
				  "Whether the last query was read a page at a time, and if not, why.", &last_scan,
				  afs_page_plan_explain);
	define_status("arrow_flight_sql.shared_memory_state",
				  "Whether this session shares memory with the gateway.", &shared_memory_state,
				  afs_shared_state);
	define_switch("arrow_flight_sql.shared_memory",
				  "Passes large results and ingests through shared memory.", &afs_shared_slots,
				  true);
	define_switch("arrow_flight_sql.numeric_as_float",
				  "Returns numeric without a precision as float64, not text.",
				  &afs_numeric_as_float, false);
	define_switch("arrow_flight_sql.numeric_as_text",
				  "Returns numeric with a precision as text, not a decimal.", &afs_numeric_as_text,
				  false);
	define_switch("arrow_flight_sql.wide_numeric_as_text",
				  "Returns numeric of over 38 digits as text, not decimal256.",
				  &afs_wide_numeric_as_text, false);
	define_switch("arrow_flight_sql.array_as_text", "Returns arrays as text, not lists.",
				  &afs_array_as_text, false);
	define_switch("arrow_flight_sql.composite_as_struct",
				  "Returns composite types as structs, not text.", &afs_composite_as_struct, false);
	define_switch("arrow_flight_sql.uuid_as_text", "Returns uuid as text.", &afs_uuid_as_text,
				  false);
	define_switch("arrow_flight_sql.interval_as_text", "Returns interval as text.",
				  &afs_interval_as_text, false);
}

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("arrow_flight_sql must be loaded at server start"),
				errhint("Add it to shared_preload_libraries and restart the server."));

	define_gateway_settings();
	define_session_settings();
	afs_autocommit_init();
	afs_types_init();
	MarkGUCPrefixReserved("arrow_flight_sql");

	afs_login_init();
	afs_describe_init();
	afs_receiver_init();
	afs_share_init();
	afs_supervisor_init();
}
