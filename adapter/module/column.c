/*
 * Datums to Arrow values, a run of one column at a time.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
#include "utils/uuid.h"

#include "column.h"
#include "compat.h"
#include "decimal.h"
#include "print.h"

#define EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
#define CACHED_LABELS 64

typedef struct MonthDayNano
{
	int32 months;
	int32 days;
	int64 nanoseconds;
} MonthDayNano;

struct EnumLabel
{
	Oid value;
	int length;
	NameData text;
};

static Conversion
column_text_conversion(const ArrowType *type)
{
	Oid oid = type->base_oid;
	bool is_utf8 = GetDatabaseEncoding() == PG_UTF8;

	if (oid == TEXTOID || oid == VARCHAROID || oid == BPCHAROID || oid == JSONOID)
		return is_utf8 ? CONVERT_BYTES : CONVERT_RECODE;
	if (oid == NUMERICOID)
		return CONVERT_NUMERIC;
	if (oid == JSONBOID && is_utf8)
		return CONVERT_JSONB;
	if (type->type_class == TYPE_CLASS_ENUM && is_utf8)
		return CONVERT_ENUM;
	return CONVERT_PRINTED;
}

/* Each dimension of an array is a list, whose elements are the lists of the next dimension. */
static ArrowType *
column_element_type(const ArrowType *type)
{
	ArrowType *inner;

	if (type->dimensions == 1)
		return type->element;
	inner = palloc(sizeof(ArrowType));
	*inner = *type;
	inner->dimensions--;
	return inner;
}

void
afs_column_init(Column *column, const char *name, ArrowType *type, size_t *variable_bytes)
{
	static const struct
	{
		Conversion conversion;
		int width;
	} layouts[] = {
		[ARROW_BOOL] = {CONVERT_BOOL, 0},
		[ARROW_INT16] = {CONVERT_COPY_2, 2},
		[ARROW_INT32] = {CONVERT_COPY_4, 4},
		[ARROW_INT64] = {CONVERT_COPY_8, 8},
		[ARROW_UINT32] = {CONVERT_COPY_4, 4},
		[ARROW_FLOAT32] = {CONVERT_COPY_4, 4},
		[ARROW_FLOAT64] = {CONVERT_COPY_8, 8},
		[ARROW_DECIMAL128] = {CONVERT_DECIMAL, 16},
		[ARROW_DECIMAL256] = {CONVERT_DECIMAL, 32},
		[ARROW_UTF8] = {CONVERT_BYTES, 4},
		[ARROW_BINARY] = {CONVERT_BYTES, 4},
		[ARROW_DATE32] = {CONVERT_DATE, 4},
		[ARROW_TIME64] = {CONVERT_TIME, 8},
		[ARROW_TIMESTAMP] = {CONVERT_TIMESTAMP, 8},
		[ARROW_TIMESTAMP_UTC] = {CONVERT_TIMESTAMP, 8},
		[ARROW_INTERVAL] = {CONVERT_INTERVAL, 16},
		[ARROW_UUID] = {CONVERT_UUID, 16},
		[ARROW_LIST] = {CONVERT_ARRAY, 4},
		[ARROW_STRUCT] = {CONVERT_COMPOSITE, 0},
	};

	*column = (Column){
		.conversion = layouts[type->kind].conversion,
		.width = layouts[type->kind].width,
		.values = palloc0(sizeof(int32)),
		.validity = palloc(1),
		.variable_bytes = variable_bytes,
		.name = name,
		.type = type,
	};

	if (column->conversion == CONVERT_BYTES)
		afs_bytes_init(&column->bytes);
	if (type->kind == ARROW_UTF8)
		column->conversion = column_text_conversion(type);
	if (type->kind == ARROW_FLOAT64 && type->base_oid == NUMERICOID)
		column->conversion = CONVERT_NUMERIC_TO_FLOAT;

	if (column->conversion == CONVERT_ENUM)
		column->labels = palloc0(CACHED_LABELS * sizeof(EnumLabel));
	if (column->conversion == CONVERT_PRINTED)
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(type->base_oid, &function, &is_varlena);
		fmgr_info(function, &column->output_function);
	}
	if (OidIsValid(type->converter))
	{
		column->conversion = type->kind == ARROW_LIST ? CONVERT_VECTOR : CONVERT_GEOMETRY;
		fmgr_info(type->converter, &column->output_function);
	}
	if (type->kind == ARROW_LIST)
	{
		column->element = palloc(sizeof(Column));
		afs_column_init(column->element, name, column_element_type(type), variable_bytes);
		get_typlenbyvalalign(type->element->declared_oid, &column->element_length,
							 &column->element_by_value, &column->element_alignment);
	}
	if (column->conversion == CONVERT_COMPOSITE)
	{
		column->composite = lookup_rowtype_tupdesc_copy(type->base_oid, -1);
		column->field_count = type->field_count;
		column->fields = palloc(type->field_count * sizeof(Column));
		for (int i = 0; i < type->field_count; i++)
			afs_column_init(&column->fields[i], psprintf("%s.%s", name, type->fields[i].name),
							type->fields[i].type, variable_bytes);
	}
}

void
afs_column_reserve(Column *column, int rows)
{
	size_t old_bitmap = (column->capacity + 7) / 8;
	size_t new_bitmap = (rows + 7) / 8;

	if (rows <= column->capacity)
		return;
	column->validity = repalloc(column->validity, new_bitmap);
	memset(column->validity + old_bitmap, 0xFF, new_bitmap - old_bitmap);
	if (column->conversion == CONVERT_BOOL)
	{
		column->values = repalloc(column->values, new_bitmap);
		memset(column->values + old_bitmap, 0, new_bitmap - old_bitmap);
	}
	else
		column->values = repalloc(column->values, ((size_t) rows + 1) * column->width);
	column->capacity = rows;
}

void
afs_column_reset(Column *column)
{
	size_t bitmap = (column->count + 7) / 8;

	if (column->has_nulls)
		memset(column->validity, 0xFF, bitmap);
	if (column->conversion == CONVERT_BOOL)
		memset(column->values, 0, bitmap);
	if (column->element != NULL)
		afs_column_reset(column->element);
	for (int i = 0; i < column->field_count; i++)
		afs_column_reset(&column->fields[i]);
	column->has_nulls = false;
	column->bytes.length = 0;
	column->count = 0;
}

void
afs_column_truncate(Column *column, int rows)
{
	for (int row = rows; row < column->count; row++)
	{
		column->validity[row / 8] |= 1 << (row % 8);
		if (column->conversion == CONVERT_BOOL)
			column->values[row / 8] &= ~(1 << (row % 8));
	}
	if (column->bytes.data != NULL)
		column->bytes.length = ((int32 *) column->values)[rows];
	column->count = rows;
}

static void
column_refuse(const Column *column, const char *what)
{
	if (column->conversion == CONVERT_DECIMAL)
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("column \"%s\" holds %s, which Arrow's decimal(%d,%d) cannot represent",
				   column->name, what, column->type->precision, column->type->scale),
			errhint("Cast the column to float8 or text, or set arrow_flight_sql.numeric_as_text."));
	ereport(ERROR, errcode(ERRCODE_DATETIME_FIELD_OVERFLOW),
			errmsg("column \"%s\" holds %s, which Arrow cannot represent", column->name, what),
			column->conversion == CONVERT_INTERVAL
				? errhint("Cast the column to text, or set arrow_flight_sql.interval_as_text.")
				: errhint("Cast the column to text."));
}

static inline int32
column_date(DateADT date)
{
	if (unlikely(DATE_NOT_FINITE(date)))
		return DATE_IS_NOEND(date) ? PG_INT32_MAX : -PG_INT32_MAX;
	return date + EPOCH_DAYS;
}

static inline const char *
column_put_time(int64 *out, TimeADT time)
{
	*out = time;
	return unlikely(time >= USECS_PER_DAY) ? "the time 24:00:00" : NULL;
}

static inline const char *
column_put_timestamp(int64 *out, Timestamp timestamp)
{
	if (unlikely(TIMESTAMP_NOT_FINITE(timestamp)))
		*out = TIMESTAMP_IS_NOEND(timestamp) ? PG_INT64_MAX : -PG_INT64_MAX;
	/* The largest value is taken: it means infinity. */
	else if (unlikely(timestamp >= PG_INT64_MAX - EPOCH_DAYS * USECS_PER_DAY))
		return "a timestamp in or after the year 294247";
	else
		*out = timestamp + EPOCH_DAYS * USECS_PER_DAY;
	return NULL;
}

static inline const char *
column_put_interval(MonthDayNano *out, const Interval *interval)
{
	out->months = interval->month;
	out->days = interval->day;
	if (unlikely(pg_mul_s64_overflow(interval->time, 1000, &out->nanoseconds)))
		return "an interval that is infinite or has over 2562047 hours";
	return NULL;
}

/* Makes the bytes that were appended since the previous row this row's value. */
static inline void
column_end_string(Column *column, int row)
{
	int32 *offsets = (int32 *) column->values;
	size_t end = column->bytes.length;

	*column->variable_bytes += end - offsets[row];
	offsets[row + 1] = (int32) end;
}

/* Converts to UTF-8 or, in a SQL_ASCII database, checks that the bytes already are. */
static void
column_put_text(Column *column, const char *text, size_t length)
{
	const char *converted = pg_server_to_any(text, (int) length, PG_UTF8);

	afs_bytes_append(&column->bytes, converted, converted == text ? length : strlen(converted));
}

static inline void
column_put_enum(Column *column, Oid value)
{
	/* The values of one enum mostly have consecutive even numbers. */
	EnumLabel *label = &column->labels[value / 2 % CACHED_LABELS];

	if (unlikely(label->value != value))
	{
		char *text = DatumGetCString(DirectFunctionCall1(enum_out, ObjectIdGetDatum(value)));

		label->length = (int) strlcpy(NameStr(label->text), text, NAMEDATALEN);
		label->value = value;
	}
	afs_bytes_append(&column->bytes, NameStr(label->text), label->length);
}

static inline struct varlena *
column_detoast(Datum value)
{
	struct varlena *stored = (struct varlena *) DatumGetPointer(value);

	if (unlikely(VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored)))
		return pg_detoast_datum_packed(stored);
	return stored;
}

static const char *column_put_run(Column *column, const Datum *values, const bool *nulls, int count,
								  size_t most_bytes);

/* A list's elements and a struct's fields get their room, and count their size, as they come. */
static inline void
column_make_room(Column *child, int count)
{
	if (child->count + count > child->capacity)
		afs_column_reserve(child, Max(child->count + count, child->capacity * 2));
	/* A whole byte for each value covers its bits of validity and of boolean value. */
	*child->variable_bytes += (size_t) count * (child->width + 1);
}

static void
column_append_to_child(Column *child, const Datum *values, const bool *nulls, int count)
{
	const char *refusal;

	column_make_room(child, count);
	if ((refusal = column_put_run(child, values, nulls, count, SIZE_MAX)) != NULL)
		column_refuse(child, refusal);
}

/* An empty array has no dimensions, and suits any list. */
static void
column_check_shape(const Column *column, ArrayType *array)
{
	if (ARR_NDIM(array) > 0 && ARR_NDIM(array) != column->type->dimensions)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("column \"%s\" holds a %d-dimensional array, but its Arrow list is "
					   "%d-dimensional",
					   column->name, ARR_NDIM(array), column->type->dimensions),
				errhint("Cast the column to text, set arrow_flight_sql.array_as_text, or set "
						"arrow_flight_sql.array_dimensions if the column does not declare them."));
	for (int i = 0; i < ARR_NDIM(array); i++)
	{
		if (ARR_LBOUND(array)[i] != 1)
			ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
					errmsg("column \"%s\" holds an array whose lower bound is %d, which an Arrow "
						   "list cannot represent",
						   column->name, ARR_LBOUND(array)[i]),
					errhint("Cast the column to text, set arrow_flight_sql.array_as_text, or take "
							"the slice [:], which starts at 1."));
	}
}

/* Appends lists that all have the same length, as those of an array's inner dimension do. */
static void
column_append_lists(Column *lists, int count, int length)
{
	int32 *offsets;

	column_make_room(lists, count);
	offsets = (int32 *) lists->values + lists->count;
	for (int i = 0; i < count; i++)
		offsets[i + 1] = offsets[i] + length;
	lists->count += count;
}

static void
column_put_array(Column *column, int row, Datum value)
{
	ArrayType *array = DatumGetArrayTypeP(value);
	Column *child = column->element;
	Datum *values;
	bool *nulls;
	int count;

	check_stack_depth();
	column_check_shape(column, array);
	deconstruct_array(array, ARR_ELEMTYPE(array), column->element_length, column->element_by_value,
					  column->element_alignment, &values, &nulls, &count);
	for (int i = 1, lists = 1; i < ARR_NDIM(array); i++, child = child->element)
	{
		lists *= ARR_DIMS(array)[i - 1];
		column_append_lists(child, lists, ARR_DIMS(array)[i]);
	}
	if (count > 0)
		column_append_to_child(child, values, nulls, count);
	((int32 *) column->values)[row + 1] = column->element->count;
}

static void
column_put_composite(Column *column, Datum value)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	Datum *values = palloc(column->composite->natts * sizeof(Datum));
	bool *nulls = palloc(column->composite->natts * sizeof(bool));

	check_stack_depth();
	heap_deform_tuple(&tuple, column->composite, values, nulls);
	for (int i = 0; i < column->field_count; i++)
	{
		int index = column->type->fields[i].number - 1;

		column_append_to_child(&column->fields[i], &values[index], &nulls[index], 1);
	}
}

static void
column_put_null_fields(Column *column)
{
	static const Datum nothing = 0;
	static const bool is_null = true;

	for (int i = 0; i < column->field_count; i++)
		column_append_to_child(&column->fields[i], &nothing, &is_null, 1);
}

/* The slot under a NULL is zeroed, so that no earlier value leaves the server in it. */
static inline void
column_put_null(Column *column, int row)
{
	column->validity[row / 8] &= ~(1 << (row % 8));
	column->has_nulls = true;
	if (afs_column_has_offsets(column))
		((int32 *) column->values)[row + 1] = ((int32 *) column->values)[row];
	else if (unlikely(column->conversion == CONVERT_COMPOSITE))
		column_put_null_fields(column);
	else
		memset(column->values + (size_t) row * column->width, 0, column->width);
}

/* Returns NULL, or words for what Arrow cannot represent. */
static pg_attribute_always_inline const char *
column_put(Column *column, Conversion conversion, char *out, int row, Datum value)
{
	struct varlena *stored;
	char *printed;

	switch (conversion)
	{
		case CONVERT_COPY_2:
			((int16 *) out)[row] = DatumGetInt16(value);
			break;
		case CONVERT_COPY_4:
			((int32 *) out)[row] = DatumGetInt32(value);
			break;
		case CONVERT_COPY_8:
			((int64 *) out)[row] = DatumGetInt64(value);
			break;
		case CONVERT_BOOL:
			((uint8 *) out)[row / 8] |= DatumGetBool(value) << (row % 8);
			break;
		case CONVERT_DATE:
			((int32 *) out)[row] = column_date(DatumGetDateADT(value));
			break;
		case CONVERT_TIME:
			return column_put_time((int64 *) out + row, DatumGetTimeADT(value));
		case CONVERT_TIMESTAMP:
			return column_put_timestamp((int64 *) out + row, DatumGetTimestamp(value));
		case CONVERT_INTERVAL:
			return column_put_interval((MonthDayNano *) out + row, DatumGetIntervalP(value));
		case CONVERT_UUID:
			((pg_uuid_t *) out)[row] = *DatumGetUUIDP(value);
			break;
		case CONVERT_DECIMAL:
			stored = column_detoast(value);
			return afs_decimal_from_numeric(VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored),
											column->type, out + (size_t) row * column->width);
		case CONVERT_BYTES:
			stored = column_detoast(value);
			afs_bytes_append(&column->bytes, VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
			column_end_string(column, row);
			break;
		case CONVERT_NUMERIC:
			stored = column_detoast(value);
			afs_print_numeric(&column->bytes, VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
			column_end_string(column, row);
			break;
		case CONVERT_JSONB:
			stored = column_detoast(value);
			afs_print_jsonb(&column->bytes, VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
			column_end_string(column, row);
			break;
		case CONVERT_ENUM:
			column_put_enum(column, DatumGetObjectId(value));
			column_end_string(column, row);
			break;
		case CONVERT_NUMERIC_TO_FLOAT:
			((float8 *) out)[row] = DatumGetFloat8(DirectFunctionCall1(numeric_float8, value));
			break;
		case CONVERT_RECODE:
			stored = column_detoast(value);
			column_put_text(column, VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
			column_end_string(column, row);
			break;
		case CONVERT_PRINTED:
			printed = OutputFunctionCall(&column->output_function, value);
			column_put_text(column, printed, strlen(printed));
			column_end_string(column, row);
			break;
		case CONVERT_GEOMETRY:
			stored = column_detoast(FunctionCall1(&column->output_function, value));
			afs_bytes_append(&column->bytes, VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
			column_end_string(column, row);
			break;
		case CONVERT_VECTOR:
			column_put_array(column, row,
							 FunctionCall3(&column->output_function, value, Int32GetDatum(-1),
										   BoolGetDatum(true)));
			break;
		case CONVERT_ARRAY:
			column_put_array(column, row, value);
			break;
		case CONVERT_COMPOSITE:
			column_put_composite(column, value);
			break;
	}
	return NULL;
}

/* Called with a constant conversion, this becomes a loop with no switch in it. */
static pg_attribute_always_inline const char *
column_put_all(Column *column, Conversion conversion, const Datum *values, const bool *nulls,
			   int count, size_t most_bytes)
{
	/* A few stored bytes can print as very many. */
	bool may_swell =
		conversion == CONVERT_BYTES || conversion == CONVERT_NUMERIC || conversion == CONVERT_JSONB;
	char *out = column->values;
	int first = column->count;

	for (int i = 0; i < count; i++)
	{
		const char *refusal = NULL;

		if (nulls != NULL && nulls[i])
			column_put_null(column, first + i);
		else
			refusal = column_put(column, conversion, out, first + i, values[i]);
		if (unlikely(refusal != NULL))
			return refusal;
		if (unlikely(may_swell && *column->variable_bytes > most_bytes))
			return "too many bytes";
	}
	return NULL;
}

static const char *
column_put_run(Column *column, const Datum *values, const bool *nulls, int count, size_t most_bytes)
{
	const char *refusal;

	Assert(column->count + count <= column->capacity);

#define SPECIALISE(conversion)                                                                     \
	case conversion:                                                                               \
		refusal = nulls == NULL                                                                    \
					  ? column_put_all(column, conversion, values, NULL, count, most_bytes)        \
					  : column_put_all(column, conversion, values, nulls, count, most_bytes);      \
		break

	switch (column->conversion)
	{
		SPECIALISE(CONVERT_COPY_2);
		SPECIALISE(CONVERT_COPY_4);
		SPECIALISE(CONVERT_COPY_8);
		SPECIALISE(CONVERT_BOOL);
		SPECIALISE(CONVERT_DATE);
		SPECIALISE(CONVERT_TIMESTAMP);
		SPECIALISE(CONVERT_DECIMAL);
		SPECIALISE(CONVERT_BYTES);
		SPECIALISE(CONVERT_NUMERIC);
		default:
			refusal = column_put_all(column, column->conversion, values, nulls, count, most_bytes);
			break;
	}
	column->count += count;
	return refusal;
}

bool
afs_column_try_append(Column *column, const Datum *values, const bool *nulls, int count,
					  size_t most_bytes)
{
	return column_put_run(column, values, nulls, count, most_bytes) == NULL &&
		   *column->variable_bytes <= most_bytes;
}

void
afs_column_convert_one(Column *column, int row, Datum value, bool is_null)
{
	const char *refusal = NULL;

	if (is_null)
		column_put_null(column, row);
	else
		refusal = column_put(column, column->conversion, column->values, row, value);
	if (unlikely(refusal != NULL))
		column_refuse(column, refusal);
}
