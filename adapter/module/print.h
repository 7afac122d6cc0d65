/*
 * Prints values straight into a column's buffer, byte for byte as their output functions would.
 *
 * Each function takes the bytes that follow a detoasted value's varlena header, however aligned.
 */
#ifndef AFS_PRINT_H
#define AFS_PRINT_H

#include "bytes.h"

extern void afs_print_numeric(Bytes *into, const char *stored, size_t length);

/* The text is in the database's encoding. May leave garbage in the current memory context. */
extern void afs_print_jsonb(Bytes *into, const char *stored, size_t length);

#endif
