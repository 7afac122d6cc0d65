/*
 * Which Arrow type stands for which PostgreSQL type.
 */
#ifndef AFS_TYPES_H
#define AFS_TYPES_H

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
} ArrowKind;

typedef struct ArrowType
{
	ArrowKind kind;
	Oid declared_oid;
	Oid base_oid;  /* the declared type, with any domains taken off */
	int precision; /* as Flight SQL's column metadata counts it; 0 if the type has none */
	int scale;
	struct ArrowType *element; /* of a list */
} ArrowType;

/* The answer depends on the session's *_as_* settings. */
extern ArrowType *afs_arrow_type(Oid oid, int32 typmod);

#endif
