/*
 * The one table of which Arrow type stands for which PostgreSQL type.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "datatype/timestamp.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "arrow_flight_sql.h"
#include "types.h"

/* Arrow's readers refuse a schema much deeper, so a composite type beyond this is only text. */
#define DEEPEST_COMPOSITE 30

/* Composite types that each use the next one twice would otherwise fill the gateway's memory. */
#define LARGEST_DESCRIPTION (16 * 1024 * 1024)
/* PostGIS keeps a signed SRID in these bits of a typmod. */
#define GEOMETRY_SRID_MASK 0x0FFFFF00

static int array_dimensions = 1;
static bool vector_as_list;
static bool geometry_as_wkb;

static ArrowType *types_create(Oid oid, int32 typmod, int depth);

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
	int widest = afs_wide_numeric_as_text ? DECIMAL128_DIGITS : DECIMAL256_DIGITS;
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
	if (afs_numeric_as_text || scale < 0 || scale > precision || precision > widest)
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

static int
types_compare_fields(const void *a, const void *b)
{
	return ((const ArrowField *) a)->number - ((const ArrowField *) b)->number;
}

static void
types_set_array(ArrowType *type, Oid element, int32 typmod, int depth)
{
	type->type_class = TYPE_CLASS_ARRAY;
	type->element = types_create(element, typmod, depth + 1);
	type->dimensions = array_dimensions;
	if (!afs_array_as_text)
		types_set(type, ARROW_LIST, type->element->precision, type->element->scale);
}

/* PostgreSQL records a declaration such as integer[][], though it does not enforce it. */
static ArrowType *
types_create_column(const FormData_pg_attribute *column, int depth)
{
	ArrowType *type = types_create(column->atttypid, column->atttypmod, depth);

	if (type->type_class == TYPE_CLASS_ARRAY && column->attndims > 1)
		type->dimensions = Min(column->attndims, MAXDIM);
	return type;
}

/* Reads the catalog and not the relation, so that a type returned as text waits for no lock. */
static void
types_set_composite(ArrowType *type, int depth)
{
	Oid relation = get_typ_typrelid(type->base_oid);
	CatCList *attributes;

	if (afs_composite_as_struct)
	{
		/* The fields must stay as they were described until the values have been sent. */
		LockRelationOid(relation, AccessShareLock);
		type->kind = ARROW_STRUCT;
	}
	type->type_class = TYPE_CLASS_COMPOSITE;
	attributes = SearchSysCacheList1(ATTNUM, ObjectIdGetDatum(relation));
	type->fields = palloc(attributes->n_members * sizeof(ArrowField));
	for (int i = 0; i < attributes->n_members; i++)
	{
		Form_pg_attribute form = (Form_pg_attribute) GETSTRUCT(&attributes->members[i]->tuple);

		if (form->attnum > 0 && !form->attisdropped)
			type->fields[type->field_count++] = (ArrowField){
				.name = pstrdup(NameStr(form->attname)),
				.number = form->attnum,
				.type = types_create_column(form, depth + 1),
			};
	}
	ReleaseSysCacheList(attributes);
	qsort(type->fields, type->field_count, sizeof(ArrowField), types_compare_fields);
}

static bool
types_is_of_extension(const FormData_pg_type *form, const char *name, const char *extension)
{
	Oid owner;

	if (strcmp(NameStr(form->typname), name) != 0)
		return false;
	owner = getExtensionOfObject(TypeRelationId, form->oid);
	return OidIsValid(owner) && owner == get_extension_oid(extension, true);
}

/* The function is found in the type's own schema, so the search path has no say. */
static Oid
types_find_converter(const FormData_pg_type *form, const char *name, int argument_count)
{
	const Oid arguments[] = {form->oid, INT4OID, BOOLOID};
	Oid function = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
								   PointerGetDatum(buildoidvector(arguments, argument_count)),
								   ObjectIdGetDatum(form->typnamespace));

	if (!OidIsValid(function))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("the extension of type %s has no function %s", NameStr(form->typname), name),
				errhint("Cast the column to text."));
	return function;
}

static void
types_set_vector(ArrowType *type, const FormData_pg_type *form, int depth)
{
	type->type_class = TYPE_CLASS_VECTOR;
	if (!vector_as_list)
		return;
	type->kind = ARROW_LIST;
	type->dimensions = 1;
	type->element = types_create(FLOAT4OID, -1, depth + 1);
	type->converter =
		types_find_converter(form, psprintf("%s_to_float4", NameStr(form->typname)), 3);
}

/* ISO's WKB has no SRID. Unless the column declares one, each value keeps its own, in EWKB. */
static void
types_set_geometry(ArrowType *type, const FormData_pg_type *form)
{
	bool declares_srid = type->typmod >= 0 && (type->typmod & GEOMETRY_SRID_MASK) != 0;

	type->type_class = TYPE_CLASS_GEOMETRY;
	if (!geometry_as_wkb)
		return;
	type->kind = ARROW_BINARY;
	type->converter = types_find_converter(form, declares_srid ? "st_asbinary" : "st_asewkb", 1);
}

static HeapTuple
types_look_up(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", oid);
	return tuple;
}

static void
types_set_extension(ArrowType *type, int depth)
{
	HeapTuple tuple = types_look_up(type->base_oid);
	Form_pg_type form = (Form_pg_type) GETSTRUCT(tuple);

	if (types_is_of_extension(form, "vector", "vector") ||
		types_is_of_extension(form, "halfvec", "vector"))
		types_set_vector(type, form, depth);
	else if (types_is_of_extension(form, "geometry", "postgis"))
		types_set_geometry(type, form);
	ReleaseSysCache(tuple);
}

static void
types_set_other(ArrowType *type, int32 typmod, int depth)
{
	Oid element = get_element_type(type->base_oid);
	char typtype = get_typtype(type->base_oid);

	types_set(type, ARROW_UTF8, 0, 0);
	/* int2vector and oidvector have elements too, but are not those elements' array type. */
	if (OidIsValid(element) && get_array_type(element) == type->base_oid)
		types_set_array(type, element, typmod, depth);
	else if (typtype == TYPTYPE_COMPOSITE && depth < DEEPEST_COMPOSITE)
		types_set_composite(type, depth);
	else if (typtype == TYPTYPE_ENUM)
		type->type_class = TYPE_CLASS_ENUM;
	else if (typtype == TYPTYPE_RANGE || typtype == TYPTYPE_MULTIRANGE)
		type->type_class = TYPE_CLASS_RANGE;
	else if (typtype == TYPTYPE_BASE && type->base_oid >= FirstNormalObjectId)
		types_set_extension(type, depth);
}

static ArrowType *
types_create(Oid oid, int32 typmod, int depth)
{
	ArrowType *type = palloc0(sizeof(ArrowType));

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	type->declared_oid = oid;
	type->base_oid = getBaseTypeAndTypmod(oid, &typmod);
	type->typmod = typmod;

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
			types_set_other(type, typmod, depth);
			break;
	}
	return type;
}

ArrowType *
afs_arrow_type(Oid oid, int32 typmod)
{
	return types_create(oid, typmod, 0);
}

ArrowType *
afs_column_type(const FormData_pg_attribute *column)
{
	return types_create_column(column, 0);
}

void
afs_arrow_type_send(StringInfo message, const ArrowType *type)
{
	HeapTuple tuple = types_look_up(type->base_oid);

	if (message->len > LARGEST_DESCRIPTION)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the statement's types take over 16 MiB to describe"),
				errhint("Cast the columns of composite types to text."));
	pq_sendbyte(message, type->kind);
	pq_sendbyte(message, type->type_class);
	pq_sendint32(message, type->declared_oid);
	pq_sendint32(message, type->base_oid);
	pq_sendint32(message, type->precision);
	pq_sendint32(message, type->scale);
	pq_sendint32(message, type->typmod);
	pq_sendbyte(message, type->dimensions);
	pq_sendstring(message, NameStr(((Form_pg_type) GETSTRUCT(tuple))->typname));
	ReleaseSysCache(tuple);

	if (type->element != NULL)
		afs_arrow_type_send(message, type->element);
	if (type->type_class == TYPE_CLASS_COMPOSITE)
		pq_sendint32(message, type->field_count);
	for (int i = 0; i < type->field_count; i++)
	{
		pq_sendstring(message, type->fields[i].name);
		afs_arrow_type_send(message, type->fields[i].type);
	}
}

void
afs_types_init(void)
{
	DefineCustomIntVariable("arrow_flight_sql.array_dimensions",
							"How many dimensions arrays have, each of which is a nested list.",
							"A column that declares several dimensions has that many instead.",
							&array_dimensions, 1, 1, MAXDIM, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("arrow_flight_sql.vector_as_list",
							 "Returns pgvector's vectors as lists of floats, not text.", NULL,
							 &vector_as_list, false, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("arrow_flight_sql.geometry_as_wkb",
							 "Returns PostGIS's geometry as GeoArrow's WKB, not text.", NULL,
							 &geometry_as_wkb, false, PGC_USERSET, 0, NULL, NULL, NULL);
}
