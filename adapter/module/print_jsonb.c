/*
 * Prints a jsonb document as jsonb_out does, by walking the entries that jsonb.h describes.
 *
 * jsonb_out spends its time on an aligned copy of the document, an iterator for each container and
 * a call for each piece of text. None of those is needed here.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/jsonb.h"

#include "compat.h"
#include "print.h"

/* PostgreSQL prints what lies deeper, without recursion, so no document can exhaust the stack. */
#define DEEPEST_RECURSION 32

#define WORD_BYTES ((ptrdiff_t) sizeof(uint64))
#define IN_EACH_BYTE(byte) (UINT64CONST(0x0101010101010101) * (byte))
/* Beyond its own length, a string needs room for its quotes, one escape and a word's overrun. */
#define STRING_MARGIN (sizeof("\"\\u0000\"") + WORD_BYTES)

#define jsonb_put_literal(into, text) afs_bytes_append(into, text, sizeof(text) - 1)

/* A place among a container's entries. The current one's data lies from `start` to `end`. */
typedef struct Cursor
{
	const char *next_entry;
	const char *data;
	JEntry entry;
	uint32 start;
	uint32 end;
} Cursor;

static void jsonb_put_container(Bytes *into, const char *container, size_t length, int depth);

static inline uint32
jsonb_read_uint32(const char *bytes)
{
	uint32 value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline void
jsonb_advance(Cursor *cursor)
{
	cursor->entry = jsonb_read_uint32(cursor->next_entry);
	cursor->next_entry += sizeof(JEntry);
	cursor->start = cursor->end;
	JBE_ADVANCE_OFFSET(cursor->end, cursor->entry);
}

/*
 * Returns a string's next eight bytes, with zeros past its end. A container's header and an entry
 * precede every string, so the eight bytes before its end are always part of the document.
 */
static inline uint64
jsonb_read_word(const char *next, const char *end)
{
	ptrdiff_t missing = Max(0, WORD_BYTES - (end - next));
	uint64 word;

	memcpy(&word, next - missing, sizeof(word));
	return word >> 8 * missing;
}

/* The lowest bit of the result lies in the first control character, quote or backslash. */
static inline uint64
jsonb_find_special(uint64 word)
{
	uint64 borrows = (word - IN_EACH_BYTE(' ')) | ((word ^ IN_EACH_BYTE('"')) - IN_EACH_BYTE(1)) |
					 ((word ^ IN_EACH_BYTE('\\')) - IN_EACH_BYTE(1));

	return borrows & ~word & IN_EACH_BYTE(0x80);
}

static char *
jsonb_put_escape(char *out, uint8 character)
{
	static const char letters[] = {['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
								   ['\t'] = 't', ['"'] = '"',  ['\\'] = '\\'};

	*out++ = '\\';
	if (letters[character] != '\0')
	{
		*out++ = letters[character];
		return out;
	}
	return out + sprintf(out, "u%04x", character);
}

static pg_attribute_always_inline void
jsonb_put_string(Bytes *into, const Cursor *cursor)
{
	const char *next = cursor->data + cursor->start;
	const char *end = cursor->data + cursor->end;
	char *out = afs_bytes_reserve(into, (end - next) + STRING_MARGIN);

	*out++ = '"';
	while (next < end)
	{
		uint64 word = jsonb_read_word(next, end);
		uint64 special = jsonb_find_special(word);
		int plain = special != 0 ? pg_rightmost_one_pos64(special) / 8 : WORD_BYTES;

		memcpy(out, &word, sizeof(word));
		out += plain;
		next += plain;
		if (unlikely(special != 0 && next < end))
		{
			afs_bytes_end(into, jsonb_put_escape(out, *next++));
			out = afs_bytes_reserve(into, (end - next) + STRING_MARGIN);
		}
	}
	*out++ = '"';
	afs_bytes_end(into, out);
}

static pg_attribute_always_inline void
jsonb_put_value(Bytes *into, const Cursor *cursor, int depth)
{
	/* Padding precedes a number or a container. */
	const char *start = cursor->data + INTALIGN(cursor->start);
	const char *end = cursor->data + cursor->end;

	if (JBE_ISSTRING(cursor->entry))
		jsonb_put_string(into, cursor);
	else if (JBE_ISNUMERIC(cursor->entry))
	{
		start += VARATT_IS_1B(start) ? VARHDRSZ_SHORT : VARHDRSZ;
		afs_print_numeric(into, start, end - start);
	}
	else if (JBE_ISCONTAINER(cursor->entry))
		jsonb_put_container(into, start, end - start, depth + 1);
	else if (JBE_ISBOOL_TRUE(cursor->entry))
		jsonb_put_literal(into, "true");
	else if (JBE_ISBOOL_FALSE(cursor->entry))
		jsonb_put_literal(into, "false");
	else
		jsonb_put_literal(into, "null");
}

static void
jsonb_put_elements(Bytes *into, const char *entries, uint32 count, int depth)
{
	Cursor elements = {.next_entry = entries, .data = entries + count * sizeof(JEntry)};

	for (uint32 i = 0; i < count; i++)
	{
		if (i > 0)
			jsonb_put_literal(into, ", ");
		jsonb_advance(&elements);
		jsonb_put_value(into, &elements, depth);
	}
}

/* An object stores all of its keys, and then all of its values. */
static void
jsonb_put_pairs(Bytes *into, const char *entries, uint32 count, int depth)
{
	Cursor keys = {.next_entry = entries, .data = entries + 2 * count * sizeof(JEntry)};
	Cursor values = keys;

	for (uint32 i = 0; i < count; i++)
		jsonb_advance(&values);
	for (uint32 i = 0; i < count; i++)
	{
		if (i > 0)
			jsonb_put_literal(into, ", ");
		jsonb_advance(&keys);
		jsonb_put_string(into, &keys);
		jsonb_put_literal(into, ": ");
		jsonb_advance(&values);
		jsonb_put_value(into, &values, depth);
	}
}

static pg_noinline void
jsonb_put_deep_container(Bytes *into, const char *container, size_t length)
{
	JsonbContainer *aligned = memcpy(palloc(length), container, length);
	char *text = JsonbToCString(NULL, aligned, (int) length);

	afs_bytes_append(into, text, strlen(text));
	pfree(text);
	pfree(aligned);
}

static void
jsonb_put_container(Bytes *into, const char *container, size_t length, int depth)
{
	uint32 header = jsonb_read_uint32(container);
	const char *entries = container + offsetof(JsonbContainer, children);

	if (unlikely(depth > DEEPEST_RECURSION))
		jsonb_put_deep_container(into, container, length);
	else if (header & JB_FOBJECT)
	{
		jsonb_put_literal(into, "{");
		jsonb_put_pairs(into, entries, header & JB_CMASK, depth);
		jsonb_put_literal(into, "}");
	}
	else if (header & JB_FSCALAR)
		jsonb_put_elements(into, entries, 1, depth);
	else
	{
		jsonb_put_literal(into, "[");
		jsonb_put_elements(into, entries, header & JB_CMASK, depth);
		jsonb_put_literal(into, "]");
	}
}

void
afs_print_jsonb(Bytes *into, const char *stored, size_t length)
{
	jsonb_put_container(into, stored, length, 0);
}
