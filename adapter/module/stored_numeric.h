/*
 * Reads a numeric where it lies.
 *
 * numeric.c keeps its struct private and offers only text or allocated copies, so the stored form
 * is read here. It cannot change under us: it is the on-disk format that pg_upgrade preserves.
 */
#ifndef AFS_STORED_NUMERIC_H
#define AFS_STORED_NUMERIC_H

/* The two top bits of the first 16 select the form. */
#define FORM_MASK 0xC000
#define FORM_LONG_NEGATIVE 0x4000
#define FORM_SHORT 0x8000
#define FORM_SPECIAL 0xC000
#define SPECIAL_INFINITE 0x1000
#define SPECIAL_NEGATIVE 0x2000
#define LONG_SCALE_MASK 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_MASK 0x1F80
#define SHORT_SCALE_SHIFT 7
#define SHORT_WEIGHT_SIGN 0x0040
#define SHORT_WEIGHT_MASK 0x003F

#define GROUP_DIGITS 4

/* The sum of groups[i] * 10000^(weight - i). The groups are int16, and may be unaligned. */
typedef struct StoredNumeric
{
	const char *special; /* the name of a value that is no number, or NULL */
	const char *groups;
	int count;
	int weight;
	int scale; /* how many digits are printed after the point */
	bool negative;
} StoredNumeric;

static inline int16
afs_numeric_int16(const char *bytes)
{
	int16 value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint32
afs_numeric_group(const StoredNumeric *number, int index)
{
	if (index < 0 || index >= number->count)
		return 0;
	return afs_numeric_int16(number->groups + index * sizeof(int16));
}

/* A group of zero has one digit. */
static inline int
afs_numeric_group_digits(uint32 group)
{
	return 1 + (group >= 10) + (group >= 100) + (group >= 1000);
}

/* Takes the bytes that follow the varlena header. */
static inline StoredNumeric
afs_numeric_unpack(const char *bytes, size_t length)
{
	uint16 header = (uint16) afs_numeric_int16(bytes);
	StoredNumeric number = {.groups = bytes + sizeof(int16)};

	if (likely((header & FORM_MASK) == FORM_SHORT))
	{
		number.negative = (header & SHORT_NEGATIVE) != 0;
		number.scale = (header & SHORT_SCALE_MASK) >> SHORT_SCALE_SHIFT;
		number.weight = (header & SHORT_WEIGHT_MASK) - (header & SHORT_WEIGHT_SIGN);
	}
	else if ((header & FORM_MASK) != FORM_SPECIAL)
	{
		number.negative = (header & FORM_MASK) == FORM_LONG_NEGATIVE;
		number.scale = header & LONG_SCALE_MASK;
		number.weight = afs_numeric_int16(number.groups);
		number.groups += sizeof(int16);
	}
	else if (header & SPECIAL_INFINITE)
		number.special = (header & SPECIAL_NEGATIVE) ? "-Infinity" : "Infinity";
	else
		number.special = "NaN";
	number.count = (bytes + length - number.groups) / sizeof(int16);
	return number;
}

#endif
