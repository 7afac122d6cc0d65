/*
 * Reads the rows of a binary COPY, faster than NextCopyFrom and with the same outcome.
 *
 * Only what is plainly right is decoded here, where it lies in COPY's own buffer. Any other value
 * goes to its type's receive function, and any other row to NextCopyFrom, which also refills the
 * buffer. So every error is PostgreSQL's own.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/copyfrom_internal.h"
#include "mb/pg_wchar.h"
#include "port/pg_bswap.h"
#include "utils/date.h"
#include "utils/rel.h"
#include "utils/uuid.h"

#include "bulk_row.h"
#include "compat.h"

#define NULL_LENGTH (-1)

typedef enum Decoding
{
	DECODE_BY_FUNCTION,
	DECODE_INTEGER, /* or anything else that is passed by value */
	DECODE_UUID,
	DECODE_BYTES,
	DECODE_TEXT,
} Decoding;

typedef struct Field
{
	int index; /* of the attribute, from 0 */
	Form_pg_attribute attribute;
	Decoding decoding;
	/* The integers that the receive function is known to take as they are. */
	int64 low;
	int64 high;

	/* Where the field lies in the current row. */
	char *bytes;
	int32 length;
} Field;

struct RowReader
{
	CopyFromState copy;
	int field_count;
	Field fields[FLEXIBLE_ARRAY_MEMBER];
};

static Field
row_integer_field(int64 low, int64 high)
{
	return (Field){.decoding = DECODE_INTEGER, .low = low, .high = high};
}

static Field
row_plan_field(Form_pg_attribute attribute)
{
	bool is_packable = attribute->attstorage != TYPSTORAGE_PLAIN;
	bool needs_recoding = pg_get_client_encoding() != GetDatabaseEncoding();

	/* A modifier has the receive function round, pad or refuse. */
	switch (attribute->atttypmod < 0 ? attribute->atttypid : InvalidOid)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case FLOAT4OID:
		case FLOAT8OID:
			return row_integer_field(PG_INT64_MIN, PG_INT64_MAX);
		case BOOLOID:
			return row_integer_field(false, true);
		case DATEOID:
			return row_integer_field(DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE,
									 DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1);
		case TIMEOID:
			return row_integer_field(0, USECS_PER_DAY);
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return row_integer_field(MIN_TIMESTAMP, END_TIMESTAMP - 1);
		case UUIDOID:
			return (Field){.decoding = DECODE_UUID};
		case BYTEAOID:
			return (Field){.decoding = is_packable ? DECODE_BYTES : DECODE_BY_FUNCTION};
		case TEXTOID:
		case VARCHAROID:
			return (Field){.decoding =
							   is_packable && !needs_recoding ? DECODE_TEXT : DECODE_BY_FUNCTION};
		default:
			return (Field){.decoding = DECODE_BY_FUNCTION};
	}
}

RowReader *
afs_row_reader_create(CopyFromState copy)
{
	RowReader *reader = palloc0(sizeof(RowReader) + list_length(copy->attnumlist) * sizeof(Field));
	ListCell *cell;

	reader->copy = copy;
	foreach (cell, copy->attnumlist)
	{
		int index = lfirst_int(cell) - 1;
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(copy->rel), index);
		Field *field = &reader->fields[reader->field_count++];

		*field = row_plan_field(attribute);
		field->index = index;
		field->attribute = attribute;
	}
	return reader;
}

/* Reads a signed big-endian integer of 1, 2, 4 or 8 bytes. */
static pg_attribute_always_inline int64
row_read_integer(const char *bytes, int length)
{
	uint64 wide;
	uint32 middling;
	uint16 narrow;

	switch (length)
	{
		case sizeof(wide):
			memcpy(&wide, bytes, sizeof(wide));
			return (int64) pg_ntoh64(wide);
		case sizeof(middling):
			memcpy(&middling, bytes, sizeof(middling));
			return (int32) pg_ntoh32(middling);
		case sizeof(narrow):
			memcpy(&narrow, bytes, sizeof(narrow));
			return (int16) pg_ntoh16(narrow);
		default:
			return (int8) *bytes;
	}
}

/* Finds the next row's fields and steps past it, if it is well-formed and wholly in the buffer. */
static inline bool
row_split(RowReader *reader)
{
	CopyFromState copy = reader->copy;
	char *next = copy->raw_buf + copy->raw_buf_index;
	const char *end = copy->raw_buf + copy->raw_buf_len;

	if (end - next < (int) sizeof(int16) ||
		row_read_integer(next, sizeof(int16)) != reader->field_count)
		return false;
	next += sizeof(int16);
	for (int i = 0; i < reader->field_count; i++)
	{
		Field *field = &reader->fields[i];

		if (end - next < (int) sizeof(int32))
			return false;
		field->length = (int32) row_read_integer(next, sizeof(int32));
		field->bytes = next += sizeof(int32);
		if (field->length < NULL_LENGTH || field->length > end - next)
			return false;
		next += Max(field->length, 0);
	}
	copy->raw_buf_index = next - copy->raw_buf;
	copy->cur_lineno++;
	return true;
}

/* As CopyReadBinaryAttribute does, once it has the bytes. */
static pg_noinline Datum
row_receive(CopyFromState copy, const Field *field)
{
	StringInfo buffer = &copy->attribute_buf;
	Datum value;

	copy->cur_attname = NameStr(field->attribute->attname);
	resetStringInfo(buffer);
	appendBinaryStringInfo(buffer, field->bytes, field->length);
	value = ReceiveFunctionCall(&copy->in_functions[field->index], buffer,
								copy->typioparams[field->index], field->attribute->atttypmod);
	if (buffer->cursor != buffer->len)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("incorrect binary data format"));
	copy->cur_attname = NULL;
	return value;
}

/* A short value needs no copy: its header overwrites the last byte of the field's length. */
static inline Datum
row_make_varlena(const Field *field)
{
	char *varlena = field->bytes - VARHDRSZ_SHORT;

	if (field->length + VARHDRSZ_SHORT <= VARATT_SHORT_MAX)
		SET_VARSIZE_SHORT(varlena, field->length + VARHDRSZ_SHORT);
	else
	{
		varlena = palloc(field->length + VARHDRSZ);
		SET_VARSIZE(varlena, field->length + VARHDRSZ);
		memcpy(varlena + VARHDRSZ, field->bytes, field->length);
	}
	return PointerGetDatum(varlena);
}

static inline Datum
row_decode(CopyFromState copy, const Field *field)
{
	bool has_fixed_length = field->length == field->attribute->attlen;

	if (field->decoding == DECODE_INTEGER && has_fixed_length)
	{
		int64 value = row_read_integer(field->bytes, field->length);

		if (value >= field->low && value <= field->high)
			return Int64GetDatum(value);
	}
	else if (field->decoding == DECODE_UUID && has_fixed_length)
		return PointerGetDatum(field->bytes);
	else if (field->decoding == DECODE_BYTES ||
			 (field->decoding == DECODE_TEXT && pg_verifymbstr(field->bytes, field->length, true)))
		return row_make_varlena(field);
	return row_receive(copy, field);
}

bool
afs_row_read(RowReader *reader, Datum *values, bool *nulls)
{
	if (unlikely(!row_split(reader)))
		return NextCopyFrom(reader->copy, NULL, values, nulls);
	for (int i = 0; i < reader->field_count; i++)
	{
		const Field *field = &reader->fields[i];

		nulls[field->index] = field->length == NULL_LENGTH;
		values[field->index] = nulls[field->index] ? (Datum) 0 : row_decode(reader->copy, field);
	}
	return true;
}
