/*
 * Every difference between the PostgreSQL versions that the module builds on.
 */
#ifndef AFS_COMPAT_H
#define AFS_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "arrow_flight_sql needs PostgreSQL 15, 16, 17 or 18"
#endif

#if !defined(__linux__) || defined(WORDS_BIGENDIAN) || SIZEOF_VOID_P != 8
#error "arrow_flight_sql needs 64-bit little-endian Linux"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define AFS_SCANS(relation) ((relation)->pgstat_info->counts.numscans)
#define AFS_TUPLES_RETURNED(relation) ((relation)->pgstat_info->counts.tuples_returned)
#define AFS_TUPLES_FETCHED(relation) ((relation)->pgstat_info->counts.tuples_fetched)
#define AFS_NEW_FILE_SUBTRANSACTION(relation) ((relation)->rd_firstRelfilelocatorSubid)
/* The relations that a statement names, each with the role whose privileges count. */
#define AFS_CHECKED_RELATIONS(statement) ((statement)->permInfos)
#define AfsCheckedRelation RTEPermissionInfo
#define AFS_CHECKED_RELATION_OF(item) ((item)->p_perminfo)
#define afs_check_privileges(parse)                                                                \
	ExecCheckPermissions((parse)->p_rtable, (parse)->p_rteperminfos, true)
#define afs_all_settings(count) get_guc_variables(count)
#define AFS_HBA_FILE_OF(line) ((line)->sourcefile)
#define afs_set_identity(port, identity, method)                                                   \
	((void) (port), MyClientConnectionInfo.authn_id = (identity),                                  \
	 MyClientConnectionInfo.auth_method = (method))
#else
#define afs_all_settings(count) (*(count) = GetNumConfigOptions(), get_guc_variables())
#define AFS_HBA_FILE_OF(line) HbaFileName
#define afs_set_identity(port, identity, method) ((port)->authn_id = (identity))
#define AFS_CHECKED_RELATIONS(statement) ((statement)->rtable)
#define AfsCheckedRelation RangeTblEntry
#define AFS_CHECKED_RELATION_OF(item) ((item)->p_rte)
#define afs_check_privileges(parse) ExecCheckRTPerms((parse)->p_rtable, true)
#define AFS_SCANS(relation) ((relation)->pgstat_info->t_counts.t_numscans)
#define AFS_TUPLES_RETURNED(relation) ((relation)->pgstat_info->t_counts.t_tuples_returned)
#define AFS_TUPLES_FETCHED(relation) ((relation)->pgstat_info->t_counts.t_tuples_fetched)
#define AFS_NEW_FILE_SUBTRANSACTION(relation) ((relation)->rd_firstRelfilenodeSubid)
#endif

#if PG_VERSION_NUM >= 170000
#include "libpq/protocol.h"
#define afs_search_path_is_current SearchPathMatchesCurrentEnvironment
#define AFS_LOGS_TRUST true
#else
#define AFS_LOGS_TRUST false
#define afs_search_path_is_current OverrideSearchPathMatchesCurrent
#define PqMsg_CopyData 'd'
#define PqMsg_CopyDone 'c'
#define PqMsg_CopyFail 'f'
#define PqMsg_ParameterStatus 'S'
#define PqMsg_PasswordMessage 'p'
#endif

#if PG_VERSION_NUM >= 180000
#include "tcop/backend_startup.h"
#define AFS_LOGS_AUTHENTICATION ((log_connections & LOG_CONNECTION_AUTHENTICATION) != 0)
/* A grouped query refers to its GROUP BY expressions through an entry of the range table. */
#define AFS_GROUPING_EXPRESSIONS(entry) ((entry)->groupexprs)
/* ExecutorRun lost its last argument. */
#define AFS_EXECUTE_ONCE_PARAMETER
#define AFS_EXECUTE_ONCE_ARGUMENT
/* pg_stat_activity's entry is filled before authentication, so a new address needs it redone. */
#define afs_publish_client_address() pgstat_bestart_initial()
/* index_beginscan gained an argument. */
#define AFS_INDEX_INSTRUMENT_ARGUMENT(node) , &(node)->iss_Instrument
#else
#define AFS_LOGS_AUTHENTICATION Log_connections
#define AFS_GROUPING_EXPRESSIONS(entry) NIL
#define AFS_EXECUTE_ONCE_PARAMETER , bool execute_once
#define AFS_EXECUTE_ONCE_ARGUMENT , execute_once
#define afs_publish_client_address() ((void) 0)
#define AFS_INDEX_INSTRUMENT_ARGUMENT(node)
#endif

#endif
