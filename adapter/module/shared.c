/*
 * Makes the memory that this backend shares with the gateway.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libpq/libpq.h"
#include "storage/fd.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "shared.h"

typedef struct OfferMessage
{
	uint32 kind;
	uint32 descriptor; /* the gateway opens it through /proc */
	char cookie[AFS_COOKIE_BYTES];
} OfferMessage;

static bool offered;
static Shared *shared;

void
afs_shared_offer(void)
{
	OfferMessage offer = {.kind = AFS_MESSAGE_SLOTS_OFFERED};
	void *mapping = MAP_FAILED;
	int descriptor;

	if (offered)
		return;
	offered = true;
	if (!pg_strong_random(offer.cookie, AFS_COOKIE_BYTES) || !AcquireExternalFD())
		return;
	descriptor = memfd_create("arrow_flight_sql", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	/* Sealed, neither side can make the other fault by shrinking it. */
	if (descriptor >= 0 && ftruncate(descriptor, sizeof(Shared)) == 0 &&
		fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
		mapping = mmap(NULL, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
	if (mapping == MAP_FAILED)
	{
		if (descriptor >= 0)
			close(descriptor);
		ReleaseExternalFD();
		return;
	}

	shared = mapping;
	memcpy(shared->cookie, offer.cookie, AFS_COOKIE_BYTES);
	offer.descriptor = descriptor;
	(void) pq_putmessage(PqMsg_CopyData, (const char *) &offer, sizeof(offer));
}

Shared *
afs_shared(void)
{
	return shared != NULL && pg_atomic_read_u32(&shared->attached) != 0 ? shared : NULL;
}

const char *
afs_shared_state(void)
{
	if (!offered)
		return "not needed";
	return afs_shared() != NULL ? "in use" : "unavailable";
}
