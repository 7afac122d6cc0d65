/*
 * Stops a pure read whose reader has gone, with no error, like a cursor that is closed.
 */
#ifndef AFS_STOP_H
#define AFS_STOP_H

#include <signal.h>

extern volatile sig_atomic_t afs_stop_signalled;

/* Is due as a result begins: a stop that came too late for the last result is forgotten. */
extern void afs_stop_reset(void);

/* A loop that sends rows to the client ends when this is true, as if it had no more. */
static inline bool
afs_stop_requested(void)
{
	return unlikely(afs_stop_signalled);
}

#endif
