/*
 * numeric(p,s) to Arrow's decimals.
 */
#ifndef AFS_DECIMAL_H
#define AFS_DECIMAL_H

#include "types.h"

/*
 * Takes the bytes that follow a numeric's varlena header, and writes 16 or 32, by the type's kind.
 * Returns NULL, or words for what the decimal cannot represent.
 */
extern const char *afs_decimal_from_numeric(const char *stored, size_t length,
											const ArrowType *type, char *out);

#endif
