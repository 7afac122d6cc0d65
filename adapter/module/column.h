/*
 * One column's Arrow buffers, filled from Datums.
 */
#ifndef AFS_COLUMN_H
#define AFS_COLUMN_H

#include "access/tupdesc.h"
#include "fmgr.h"

#include "bytes.h"
#include "types.h"

/* How a Datum becomes an Arrow value; decided once for each column. */
typedef enum Conversion
{
	CONVERT_COPY_2,
	CONVERT_COPY_4,
	CONVERT_COPY_8,
	CONVERT_BOOL,
	CONVERT_DATE,
	CONVERT_TIME,
	CONVERT_TIMESTAMP,
	CONVERT_INTERVAL,
	CONVERT_UUID,
	CONVERT_DECIMAL,
	CONVERT_BYTES, /* a varlena whose bytes are right as they stand */
	CONVERT_NUMERIC,
	CONVERT_JSONB,
	CONVERT_ENUM,

	/* From here on, the conversions call code that may raise an error. */
	CONVERT_NUMERIC_TO_FLOAT,
	CONVERT_RECODE,  /* text in a database that is not UTF-8 */
	CONVERT_PRINTED, /* through the type's output function */
	CONVERT_GEOMETRY,
	CONVERT_VECTOR,
	CONVERT_ARRAY,
	CONVERT_COMPOSITE,
} Conversion;

typedef struct EnumLabel EnumLabel;

typedef struct Column
{
	Conversion conversion;
	int count;
	int capacity;
	int width; /* bytes of `values` per row; 0 for a bitmap or a struct */

	char *values;    /* fixed-width values, a bitmap of booleans, or count + 1 offsets */
	uint8 *validity; /* all ones until a NULL clears its bit */
	bool has_nulls;

	Bytes bytes; /* of strings and binaries; its data is NULL for other types */

	/* The batch's running total of what the number of rows does not already account for. */
	size_t *variable_bytes;

	const char *name;
	ArrowType *type;
	FmgrInfo output_function; /* or the type's converter */
	EnumLabel *labels;

	struct Column *element; /* of a list */
	int16 element_length;
	bool element_by_value;
	char element_alignment;

	struct Column *fields; /* of a struct; each has as many rows as it has */
	int field_count;
	TupleDesc composite;
} Column;

/* Buffers live in the current memory context, and stay there when they grow. */
extern void afs_column_init(Column *column, const char *name, ArrowType *type,
							size_t *variable_bytes);
extern void afs_column_reserve(Column *column, int rows);

/* Whether afs_column_try_append can serve the column. */
static inline bool
afs_column_is_predictable(const Column *column)
{
	return column->conversion < CONVERT_NUMERIC_TO_FLOAT;
}

/*
 * Appends to room already reserved. nulls may be NULL if there are none. Returns false, with the
 * rows partly filled, at a value that Arrow cannot represent or once the batch's variable bytes
 * exceed most_bytes. Leaves garbage in the current memory context.
 */
extern bool afs_column_try_append(Column *column, const Datum *values, const bool *nulls, int count,
								  size_t most_bytes);

/* Takes back what afs_column_try_append added, apart from its share of the variable bytes. */
extern void afs_column_truncate(Column *column, int rows);

extern void afs_column_convert_one(Column *column, int row, Datum value, bool is_null);

/* Appends one value, or raises an error. The commonest types are worth saving a call for. */
static inline void
afs_column_append_one(Column *column, Datum value, bool is_null)
{
	int row = column->count++;

	Assert(row < column->capacity);
	if (!is_null && column->conversion == CONVERT_COPY_4)
		((int32 *) column->values)[row] = DatumGetInt32(value);
	else if (!is_null && column->conversion == CONVERT_COPY_8)
		((int64 *) column->values)[row] = DatumGetInt64(value);
	else
		afs_column_convert_one(column, row, value, is_null);
}

extern void afs_column_reset(Column *column);

static inline bool
afs_column_has_offsets(const Column *column)
{
	return column->bytes.data != NULL || column->element != NULL;
}

#endif
