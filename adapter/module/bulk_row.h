/*
 * Reads the rows of a binary COPY, faster than NextCopyFrom and with the same outcome.
 */
#ifndef AFS_BULK_ROW_H
#define AFS_BULK_ROW_H

#include "commands/copy.h"

typedef struct RowReader RowReader;

/* The COPY must have no defaults to evaluate. The reader lives in the current memory context. */
extern RowReader *afs_row_reader_create(CopyFromState copy);

/*
 * Sets the attributes that the COPY names, or returns false at the end. The values last until the
 * next call, and may leave garbage in the current memory context.
 */
extern bool afs_row_read(RowReader *reader, Datum *values, bool *nulls);

#endif
