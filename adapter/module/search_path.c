/*
 * Keeps the names in the gateway's own SQL within pg_catalog.
 *
 * That SQL runs as the client's role, which may be a superuser, in a database whose owner can
 * create operators and types and can choose the search_path. So the gateway has the path restricted
 * while it parses and binds. Both steps act as SET LOCAL does: an error in between undoes the first
 * step.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "search_path.h"

static char *saved_path;

static void
search_path_set(const char *path)
{
	(void) set_config_option("search_path", path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
							 true, ERROR, false);
}

void
afs_search_path_restrict(void)
{
	char *previous = saved_path;

	saved_path = MemoryContextStrdup(TopMemoryContext, namespace_search_path);
	if (previous != NULL)
		pfree(previous);
	search_path_set("pg_catalog, pg_temp");
}

void
afs_search_path_restore(void)
{
	if (saved_path != NULL)
		search_path_set(saved_path);
}
