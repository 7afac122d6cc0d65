/*
 * numeric(p,s) to Arrow's decimals.
 */
#ifndef AFS_DECIMAL_H
#define AFS_DECIMAL_H

#include "types.h"

/* Writes 16 or 32 bytes, by the type's kind. The column's name is for errors. */
extern void afs_decimal_from_numeric(Datum value, const ArrowType *type, const char *column,
									 char *out);

#endif
