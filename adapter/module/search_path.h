/*
 * Keeps the names in the gateway's own SQL within pg_catalog.
 */
#ifndef AFS_SEARCH_PATH_H
#define AFS_SEARCH_PATH_H

extern void afs_search_path_restrict(void);
extern void afs_search_path_restore(void);

#endif
