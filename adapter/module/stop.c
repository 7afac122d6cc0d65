/*
 * Stops a pure read whose reader has gone, with no error, like a cursor that is closed.
 *
 * A cancel would fail the open transaction, so the gateway sends SIGUSR2, which a backend otherwise
 * ignores. The gateway signals before it sends the next statement, so the handler has always run by
 * the time that statement's result begins.
 */
#include "postgres.h"

#include "stop.h"

volatile sig_atomic_t afs_stop_signalled;

static void
stop_handle_signal(int signal_number pg_attribute_unused())
{
	afs_stop_signalled = true;
}

void
afs_stop_reset(void)
{
	static bool handler_is_installed;

	if (!handler_is_installed)
		pqsignal(SIGUSR2, stop_handle_signal);
	handler_is_installed = true;
	afs_stop_signalled = false;
}
