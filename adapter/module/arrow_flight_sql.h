/*
 * What the module's files share: its settings, and the hooks that each one installs.
 */
#ifndef ARROW_FLIGHT_SQL_H
#define ARROW_FLIGHT_SQL_H

/* The gateway refuses to run unless its own version is the same. */
#define AFS_VERSION "2.0.0"

/*
 * The module talks to the gateway in CopyData messages, whose first byte is one of these.
 * The gateway's package frame reads them. Descriptions are big-endian, like the protocol, and the
 * rest is little-endian, like Arrow.
 */
#define AFS_MESSAGE_DESCRIPTION 'D'
#define AFS_MESSAGE_BATCH 'B'
#define AFS_MESSAGE_LAST_BATCH 'L'
#define AFS_MESSAGE_SLOTS_OFFERED 'O'
#define AFS_MESSAGE_IN_SLOT 'S'
#define AFS_MESSAGE_SLOT_GRANTED 'G'
#define AFS_MESSAGE_WROTE 'W'
#define AFS_MESSAGE_SESSION_STATE 'T'
#define AFS_MESSAGE_SHARES_OFFERED 'P'

/* In the data directory, where backups leave them out. The gateway's package status agrees. */
#define AFS_STATUS_SOCKET "pg_stat_tmp/arrow_flight_sql.socket"
#define AFS_SUPERVISOR_FILE "pg_stat_tmp/arrow_flight_sql.supervisor"

extern char *afs_uri;
extern char *afs_gateway_path;
extern char *afs_socket_directory;
extern int afs_max_sessions;
extern int afs_memory_megabytes;
extern int afs_stall_timeout;
extern int afs_total_spool_megabytes;
extern int afs_spool_limit_kilobytes;
extern int afs_max_batch_rows;
extern int afs_batch_kilobytes;
extern bool afs_page_scan;
extern bool afs_shared_slots;
extern bool afs_numeric_as_float;
extern bool afs_numeric_as_text;
extern bool afs_wide_numeric_as_text;
extern bool afs_array_as_text;
extern bool afs_composite_as_struct;
extern bool afs_uuid_as_text;
extern bool afs_interval_as_text;

/* Made at server start; proves that a connection comes from the gateway. */
extern char afs_secret[];

/* True in a backend that serves a Flight session. Nothing can change it after login. */
extern bool afs_is_flight_session;

extern void afs_describe_init(void);
extern void afs_login_init(void);
extern void afs_receiver_init(void);
extern void afs_supervisor_init(void);

#endif
