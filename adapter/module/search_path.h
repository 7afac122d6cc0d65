/*
 * Keeps the names in the gateway's own SQL within pg_catalog.
 */
#ifndef AFS_SEARCH_PATH_H
#define AFS_SEARCH_PATH_H

/* The gateway makes these requests as it does those in requests.h. */
#define AFS_REQUEST_RESTRICT_PATH "/* arrow_flight_sql: restrict search_path"
#define AFS_REQUEST_RESTORE_PATH "/* arrow_flight_sql: restore search_path"

extern void afs_search_path_restrict(void);
extern void afs_search_path_restore(void);

#endif
