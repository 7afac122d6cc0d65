/*
 * Prints a numeric as numeric_out does, a group of four digits at a time.
 */
#include "postgres.h"

#include "print.h"
#include "stored_numeric.h"

/* Returns the group's four characters, with the first in the lowest byte. */
static inline uint32
numeric_characters(uint32 group)
{
	uint32 pairs = group / 100 | (group % 100) << 16;
	/* Below 100, multiplying by 103/1024 divides by ten, and it does so for both halves at once. */
	uint32 tens = (pairs * 103 >> 10) & 0x000F000F;

	return tens | (pairs - tens * 10) << 8 | 0x30303030;
}

/* Writes four bytes, of which the group's last `digits` digits are the first. */
static inline char *
numeric_put_group(char *out, uint32 group, int digits)
{
	uint32 characters = numeric_characters(group) >> 8 * (GROUP_DIGITS - digits);

	memcpy(out, &characters, sizeof(characters));
	return out + digits;
}

void
afs_print_numeric(Bytes *into, const char *stored, size_t length)
{
	StoredNumeric number = afs_numeric_unpack(stored, length);
	int whole_groups = Max(number.weight + 1, 1);
	uint32 first = number.weight >= 0 ? afs_numeric_group(&number, 0) : 0;
	char *out;

	if (unlikely(number.special != NULL))
	{
		afs_bytes_append(into, number.special, strlen(number.special));
		return;
	}

	/* The last group is written whole, even where the scale ends inside it. */
	out = afs_bytes_reserve(into, sizeof("-.") + (whole_groups + 1) * GROUP_DIGITS + number.scale);
	*out = '-';
	out += number.negative;
	out = numeric_put_group(out, first, afs_numeric_group_digits(first));
	for (int i = 1; i < whole_groups; i++)
		out = numeric_put_group(out, afs_numeric_group(&number, i), GROUP_DIGITS);

	*out = '.';
	out += number.scale > 0;
	for (int i = 0; i * GROUP_DIGITS < number.scale; i++)
		(void) numeric_put_group(out + i * GROUP_DIGITS,
								 afs_numeric_group(&number, number.weight + 1 + i), GROUP_DIGITS);
	afs_bytes_end(into, out + number.scale);
}
