/*
 * Carries one result's batches to the gateway.
 *
 * A batch can always go through the socket. A large result saves the two copies of that by using a
 * few slots of shared memory. The socket then carries only the slot's number, so it still orders
 * every message, and is still where a slow reader blocks the query. If anything about the slots
 * fails, the socket is used.
 */
#include "postgres.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libpq/libpq.h"
#include "utils/memutils.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "outbox.h"
#include "shared.h"
#include "writes.h"

/* Touching new memory is expensive, so only a result of this size repays it. */
#define WORTHWHILE_BYTES (8 * 1024 * 1024)
/* Interrupts wait this long at most. */
#define SLOT_WAIT_NS (20 * 1000 * 1000)

typedef struct SlotMessage
{
	uint32 kind;
	uint32 slot;
	uint32 length;
} SlotMessage;

/* After one timeout, use the socket without waiting until a slot is free. */
static bool reader_is_slow;

/* Returns the lowest free slot, which is the likeliest to be in the cache, or -1. */
static int
outbox_find_slot(Shared *shared)
{
	const uint32 all_busy = (1 << AFS_SLOT_COUNT) - 1;
	uint32 busy = pg_atomic_read_u32(&shared->busy);

	if (busy == all_busy && !reader_is_slow)
	{
		const struct timespec timeout = {.tv_nsec = SLOT_WAIT_NS};

		/* The gateway can free only slots that it has heard of. */
		(void) pq_flush();
		(void) pg_atomic_exchange_u32(&shared->waiting, 1);
		(void) syscall(SYS_futex, &shared->busy, FUTEX_WAIT, all_busy, &timeout, NULL, 0);
		busy = pg_atomic_read_u32(&shared->busy);
	}
	/* The gateway's last read of a slot must come before it is written again. */
	pg_memory_barrier();

	for (int slot = 0; slot < AFS_SLOT_COUNT; slot++)
	{
		reader_is_slow = (busy & (1 << slot)) != 0;
		if (!reader_is_slow)
			return slot;
	}
	return -1;
}

void
afs_outbox_init(Outbox *outbox)
{
	*outbox = (Outbox){0};
	initStringInfo(&outbox->buffer);
}

/* A buffer that grew step by step would touch new memory at each step. */
void
afs_outbox_expect(Outbox *outbox, size_t length)
{
	enlargeStringInfo(&outbox->buffer, (int) length);
}

char *
afs_outbox_reserve(Outbox *outbox, size_t length)
{
	outbox->total_bytes += length;
	afs_writes_before_batch(outbox->total_bytes);
	outbox->length = length;
	outbox->slot = -1;

	if (afs_shared_slots && length <= AFS_OUT_SLOT_BYTES)
	{
		if (outbox->total_bytes > WORTHWHILE_BYTES)
			afs_shared_offer();
		if (afs_shared() != NULL)
			outbox->slot = outbox_find_slot(afs_shared());
	}
	if (outbox->slot >= 0)
		return afs_shared()->out[outbox->slot];

	if (length >= MaxAllocSize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a row of %zu bytes is too large for one Arrow message", length),
				errhint("Fetch its largest columns separately."));
	enlargeStringInfo(&outbox->buffer, (int) length);
	return outbox->buffer.data;
}

void
afs_outbox_send(Outbox *outbox)
{
	SlotMessage notice = {AFS_MESSAGE_IN_SLOT, outbox->slot, outbox->length};

	if (outbox->slot < 0)
	{
		(void) pq_putmessage(PqMsg_CopyData, outbox->buffer.data, outbox->length);
		return;
	}
	/* This is a full barrier too. */
	(void) pg_atomic_fetch_or_u32(&afs_shared()->busy, 1 << outbox->slot);
	(void) pq_putmessage(PqMsg_CopyData, (const char *) &notice, sizeof(notice));
}
