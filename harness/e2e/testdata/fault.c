/*
 * Preloaded into the libpq client, this makes it misbehave in the way that the
 * size of its result selects.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <libpq-fe.h>

enum
{
	WRONG_VALUE = 101,
	CRASH,
	HANG,
	EXHAUST_MEMORY,
};

char *
PQgetvalue(const PGresult *result, int row, int column)
{
	char *(*real)(const PGresult *, int, int) = dlsym(RTLD_NEXT, "PQgetvalue");
	char *value = real(result, row, column);

	if (row != 7)
		return value;
	if (PQntuples(result) == WRONG_VALUE)
	{
		static char wrong[16];

		strcpy(wrong, value);
		wrong[0] = wrong[0] == '1' ? '2' : '1';
		return wrong;
	}
	if (PQntuples(result) == CRASH)
		abort();
	while (PQntuples(result) == HANG)
		pause();
	while (PQntuples(result) == EXHAUST_MEMORY)
		memset(malloc(1 << 20), 1, 1 << 20);
	return value;
}
