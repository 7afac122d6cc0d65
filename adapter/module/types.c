/*
 * The one table of which Arrow type stands for which PostgreSQL type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "arrow_flight_sql.h"
#include "types.h"

#define DECIMAL128_DIGITS 38
#define DECIMAL256_DIGITS 76

static void
types_set(ArrowType *type, ArrowKind kind, int precision, int scale)
{
	type->kind = kind;
	type->precision = precision;
	type->scale = scale;
}

static void
types_set_numeric(ArrowType *type, int32 typmod)
{
	int precision;
	int scale;

	if (typmod < VARHDRSZ)
	{
		types_set(type, afs_numeric_as_float ? ARROW_FLOAT64 : ARROW_UTF8, 0, 0);
		return;
	}

	/* The precision is the upper half, and the scale a signed 11-bit field. */
	precision = (typmod - VARHDRSZ) >> 16;
	scale = (((typmod - VARHDRSZ) & 0x7ff) ^ 1024) - 1024;
	if (scale < 0 || scale > precision || precision > DECIMAL256_DIGITS)
		types_set(type, ARROW_UTF8, precision, scale);
	else if (precision > DECIMAL128_DIGITS)
		types_set(type, ARROW_DECIMAL256, precision, scale);
	else
		types_set(type, ARROW_DECIMAL128, precision, scale);
}

/* A time's precision is its length as text, and its scale the digits after the second. */
static void
types_set_time(ArrowType *type, ArrowKind kind, const char *pattern, int32 typmod)
{
	int digits = typmod >= 0 ? typmod : MAX_TIMESTAMP_PRECISION;

	types_set(type, kind, (int) strlen(pattern) + (digits > 0 ? digits + 1 : 0), digits);
}

static void
types_set_other(ArrowType *type, int32 typmod)
{
	Oid element = get_element_type(type->base_oid);

	/* int2vector and oidvector have elements too, but are not those elements' array type. */
	if (OidIsValid(element) && get_array_type(element) == type->base_oid)
	{
		type->element = afs_arrow_type(element, typmod);
		types_set(type, ARROW_LIST, type->element->precision, type->element->scale);
	}
	else
		types_set(type, ARROW_UTF8, 0, 0);
}

ArrowType *
afs_arrow_type(Oid oid, int32 typmod)
{
	ArrowType *type = palloc0(sizeof(ArrowType));

	check_stack_depth();
	type->declared_oid = oid;
	type->base_oid = getBaseTypeAndTypmod(oid, &typmod);

	switch (type->base_oid)
	{
		case BOOLOID:
			types_set(type, ARROW_BOOL, 1, 0);
			break;
		case INT2OID:
			types_set(type, ARROW_INT16, 5, 0);
			break;
		case INT4OID:
			types_set(type, ARROW_INT32, 10, 0);
			break;
		case INT8OID:
			types_set(type, ARROW_INT64, 19, 0);
			break;
		case OIDOID:
			types_set(type, ARROW_UINT32, 10, 0);
			break;
		case FLOAT4OID:
			types_set(type, ARROW_FLOAT32, 9, 0);
			break;
		case FLOAT8OID:
			types_set(type, ARROW_FLOAT64, 17, 0);
			break;
		case NUMERICOID:
			types_set_numeric(type, typmod);
			break;
		case VARCHAROID:
		case BPCHAROID:
			types_set(type, ARROW_UTF8, Max(0, typmod - VARHDRSZ), 0);
			break;
		case BYTEAOID:
			types_set(type, ARROW_BINARY, 0, 0);
			break;
		case DATEOID:
			types_set_time(type, ARROW_DATE32, "YYYY-MM-DD", 0);
			break;
		case TIMEOID:
			types_set_time(type, ARROW_TIME64, "HH:MM:SS", typmod);
			break;
		case TIMESTAMPOID:
			types_set_time(type, ARROW_TIMESTAMP, "YYYY-MM-DD HH:MM:SS", typmod);
			break;
		case TIMESTAMPTZOID:
			types_set_time(type, ARROW_TIMESTAMP_UTC, "YYYY-MM-DD HH:MM:SS+HH:MM", typmod);
			break;
		case INTERVALOID:
			types_set(type, afs_interval_as_text ? ARROW_UTF8 : ARROW_INTERVAL, 0, 0);
			break;
		case UUIDOID:
			types_set(type, afs_uuid_as_text ? ARROW_UTF8 : ARROW_UUID, 0, 0);
			break;
		default:
			types_set_other(type, typmod);
			break;
	}
	return type;
}
