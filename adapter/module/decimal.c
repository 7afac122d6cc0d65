/*
 * numeric(p,s) to Arrow's decimals: the value times 10^s, as a two's complement integer.
 */
#include "postgres.h"

#include "decimal.h"
#include "stored_numeric.h"

#define UINT64_DIGITS 19
#define MAX_WORDS 4

static const uint32 powers_of_ten[] = {1, 10, 100, 1000, 10000};

/* words = words * factor + addend. A constant count lets the compiler unroll it. */
static pg_attribute_always_inline void
decimal_shift_in(uint64 *words, int count, uint32 factor, uint32 addend)
{
	uint128 carry = addend;

	for (int i = 0; i < count; i++)
	{
		carry += (uint128) words[i] * factor;
		words[i] = (uint64) carry;
		carry >>= 64;
	}
}

/* Returns false if digits are left over beyond the scale. */
static pg_attribute_always_inline bool
decimal_accumulate(const StoredNumeric *number, int scale, uint64 *words, int count)
{
	int whole_groups = number->weight + 1 + scale / GROUP_DIGITS;
	int last_digits = scale % GROUP_DIGITS;
	uint32 last = afs_numeric_group(number, whole_groups);
	uint32 dropped = powers_of_ten[GROUP_DIGITS - last_digits];

	for (int i = 0; i < whole_groups; i++)
		decimal_shift_in(words, count, powers_of_ten[GROUP_DIGITS], afs_numeric_group(number, i));
	decimal_shift_in(words, count, powers_of_ten[last_digits], last / dropped);
	return number->count == 0 || (number->count <= whole_groups + 1 && last % dropped == 0);
}

const char *
afs_decimal_from_numeric(const char *stored, size_t length, const ArrowType *type, char *out)
{
	StoredNumeric number = afs_numeric_unpack(stored, length);
	int digits = number.weight * GROUP_DIGITS +
				 afs_numeric_group_digits(afs_numeric_group(&number, 0)) + type->scale;
	uint64 words[MAX_WORDS] = {0};
	bool exact;

	if (unlikely(number.special != NULL))
		return number.special;
	/* A table enforces its typmod, but an expression's is only what numeric_scale.c expects. */
	if (unlikely(number.count > 0 && digits > type->precision))
		return "too large a number";
	if (digits <= UINT64_DIGITS)
		exact = decimal_accumulate(&number, type->scale, words, 1);
	else
		exact = decimal_accumulate(&number, type->scale, words, MAX_WORDS);
	if (unlikely(!exact))
		return "too many decimal places";

	if (number.negative)
	{
		for (int i = 0; i < MAX_WORDS; i++)
			words[i] = ~words[i];
		decimal_shift_in(words, MAX_WORDS, 1, 1);
	}
	memcpy(out, words, 2 * sizeof(uint64));
	if (type->kind == ARROW_DECIMAL256)
		memcpy(out + 2 * sizeof(uint64), words + 2, 2 * sizeof(uint64));
	return NULL;
}
