/*
 * The memory that this backend shares with the gateway, and with nothing else. It is no part of
 * PostgreSQL's shared memory, and goes when both have let go of it.
 */
#ifndef AFS_SHARED_H
#define AFS_SHARED_H

#include "port/atomics.h"

/* The gateway's package slots has the same layout. Only what is written to takes up memory. */
#define AFS_SLOT_COUNT 4
#define AFS_OUT_SLOT_BYTES (2 * 1024 * 1024)
#define AFS_IN_SLOT_BYTES (512 * 1024)
#define AFS_COOKIE_BYTES 16

typedef struct Shared
{
	char cookie[AFS_COOKIE_BYTES]; /* shows the gateway that it has opened the right file */
	pg_atomic_uint32 attached;
	pg_atomic_uint32 busy;    /* a bit for each out slot, which the gateway clears; also a futex */
	pg_atomic_uint32 waiting; /* asks the gateway for a wake-up */
	pg_atomic_uint32 in_lengths[AFS_SLOT_COUNT];

	char pg_attribute_aligned(4096) out[AFS_SLOT_COUNT][AFS_OUT_SLOT_BYTES];
	char in[AFS_SLOT_COUNT][AFS_IN_SLOT_BYTES];
} Shared;

/* Queues the offer on the connection, once in a session. If that fails, nothing is ever shared. */
extern void afs_shared_offer(void);

/* Returns NULL until the gateway has accepted the offer. */
extern Shared *afs_shared(void);

/* The value of arrow_flight_sql.shared_memory_state. */
extern const char *afs_shared_state(void);

#endif
