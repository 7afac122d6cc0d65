/*
 * The growing buffer that holds a column's strings.
 *
 * A StringInfo would round a huge value up to a power of two, and cost a call for each small one.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "bytes.h"

#define FIRST_CAPACITY 1024

void
afs_bytes_init(Bytes *bytes)
{
	*bytes = (Bytes){.data = palloc(FIRST_CAPACITY), .capacity = FIRST_CAPACITY};
}

void
afs_bytes_grow(Bytes *bytes, size_t more)
{
	size_t needed = bytes->length + more;

	if (needed > MaxAllocSize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a value of over 1 GB is too large for one Arrow message"));
	bytes->capacity = Max(needed, Min(bytes->capacity * 4, (size_t) MaxAllocSize));
	bytes->data = repalloc(bytes->data, bytes->capacity);
}
