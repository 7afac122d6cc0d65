/*
 * The growing buffer that holds a column's strings.
 */
#ifndef AFS_BYTES_H
#define AFS_BYTES_H

typedef struct Bytes
{
	char *data;
	size_t length;
	size_t capacity; /* under a gigabyte, so Arrow's 32-bit offsets cannot overflow */
} Bytes;

extern void afs_bytes_init(Bytes *bytes);
extern void afs_bytes_grow(Bytes *bytes, size_t more);

/* Returns room for this many more bytes. The caller says with afs_bytes_end how many it kept. */
static inline char *
afs_bytes_reserve(Bytes *bytes, size_t more)
{
	if (unlikely(bytes->length + more > bytes->capacity))
		afs_bytes_grow(bytes, more);
	return bytes->data + bytes->length;
}

static inline void
afs_bytes_end(Bytes *bytes, const char *end)
{
	bytes->length = end - bytes->data;
}

static inline void
afs_bytes_append(Bytes *bytes, const char *more, size_t length)
{
	char *out = afs_bytes_reserve(bytes, length);

	bytes->length += length;
	memcpy(out, more, length);
}

#endif
