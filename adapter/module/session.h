/*
 * What the gateway must know of a Flight session's state.
 */
#ifndef AFS_SESSION_H
#define AFS_SESSION_H

/* Is due once a backend is known to serve a Flight session, before its login ends. */
extern void afs_session_begin(void);

/* Answers the gateway's request. An open transaction is then good only for rolling back. */
extern void afs_session_send_state(void);

#endif
