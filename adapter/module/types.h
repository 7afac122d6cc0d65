/*
 * Which Arrow type stands for which PostgreSQL type.
 */
#ifndef AFS_TYPES_H
#define AFS_TYPES_H

#include "access/attnum.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"

#define DECIMAL128_DIGITS 38
#define DECIMAL256_DIGITS 76

/* The values are part of the messages to the gateway. */
typedef enum ArrowKind
{
	ARROW_BOOL = 1,
	ARROW_INT16,
	ARROW_INT32,
	ARROW_INT64,
	ARROW_UINT32,
	ARROW_FLOAT32,
	ARROW_FLOAT64,
	ARROW_DECIMAL128,
	ARROW_DECIMAL256,
	ARROW_UTF8,
	ARROW_BINARY,
	ARROW_DATE32,
	ARROW_TIME64,
	ARROW_TIMESTAMP,
	ARROW_TIMESTAMP_UTC,
	ARROW_INTERVAL,
	ARROW_UUID,
	ARROW_LIST,
	ARROW_STRUCT,
} ArrowKind;

/* What the PostgreSQL type is, however it is returned. The gateway writes values by this. */
typedef enum TypeClass
{
	TYPE_CLASS_PLAIN,
	TYPE_CLASS_ENUM,
	TYPE_CLASS_RANGE,
	TYPE_CLASS_ARRAY,
	TYPE_CLASS_COMPOSITE,
	TYPE_CLASS_VECTOR,   /* pgvector's vector and halfvec */
	TYPE_CLASS_GEOMETRY, /* PostGIS's */
} TypeClass;

typedef struct ArrowField
{
	char *name;
	AttrNumber number;
	struct ArrowType *type;
} ArrowField;

typedef struct ArrowType
{
	ArrowKind kind;
	TypeClass type_class;
	Oid declared_oid;
	Oid base_oid;  /* the declared type, with any domains taken off */
	int precision; /* as Flight SQL's column metadata counts it; 0 if the type has none */
	int scale;
	int32 typmod;
	int dimensions;            /* how many lists deep the elements of an ARROW_LIST are */
	struct ArrowType *element; /* of an array or a list */
	Oid converter;             /* an extension's function that makes a real[] or a bytea */
	int field_count;
	ArrowField *fields; /* of a composite type, without its dropped ones */
} ArrowType;

static inline bool
afs_is_integer_type(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* The answer depends on the session's *_as_* settings. */
extern ArrowType *afs_arrow_type(Oid oid, int32 typmod);

/* The same, with as many dimensions as the column declares. */
extern ArrowType *afs_column_type(const FormData_pg_attribute *column);

/* Defines the settings that only types.c reads. */
extern void afs_types_init(void);

/* Appends the type to a description for the gateway. */
extern void afs_arrow_type_send(StringInfo message, const ArrowType *type);

#endif
