/*
 * What the gateway must know of a Flight session's state.
 */
#ifndef AFS_SESSION_H
#define AFS_SESSION_H

/* Installs the hooks, at server start. */
extern void afs_session_init(void);

/* Is due once a backend is known to serve a Flight session, before its login ends. */
extern void afs_session_begin(void);

#endif
