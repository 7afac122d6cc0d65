/*
 * Takes the visible tuples of one heap page apart, a column at a time.
 *
 * As in any heap scan, the page is pinned but not locked meanwhile.
 */
#include "postgres.h"

#include "storage/bufmgr.h"

#include "compat.h"
#include "page_tuples.h"

#define CACHE_LINE 64
#define MEMORY_PAGE 4096
/* How far ahead a page's address translation is asked for. */
#define TLB_LEAD_PAGES 4
/* As next_attribute, this is past any that can be asked for. */
#define NOT_WALKING PG_INT32_MAX

struct Attribute
{
	int16 length;
	bool by_value;
	uint8 alignment;
	/* Its place in a tuple's data, if no earlier one is NULL or of variable length. */
	int start;
	int end;

	/* The value of rows that were stored before the column was added. */
	Datum missing_value;
	bool missing_is_null;
};

PageTuples *
afs_tuples_create(TupleDesc table)
{
	PageTuples *tuples = palloc0(sizeof(PageTuples));
	int end = 0;

	tuples->attributes = palloc0(table->natts * sizeof(Attribute));
	for (int i = 0; i < table->natts; i++)
	{
		Form_pg_attribute form = TupleDescAttr(table, i);
		Attribute *attribute = &tuples->attributes[i];

		attribute->length = form->attlen;
		attribute->by_value = form->attbyval;
		attribute->alignment = (uint8) att_align_nominal(1, form->attalign);
		attribute->missing_value = getmissingattr(table, i + 1, &attribute->missing_is_null);
		attribute->start = (int) TYPEALIGN(attribute->alignment, end);
		attribute->end = end = attribute->start + Max(0, attribute->length);
	}
	return tuples;
}

PageColumn
afs_tuples_column(PageTuples *tuples, AttrNumber attribute)
{
	tuples->attribute_count = Max(tuples->attribute_count, attribute);
	return (PageColumn){tuples, attribute - 1};
}

/*
 * The scan is bound by memory latency, and the processor's own prefetching stops at each 4 kB
 * boundary. Pages that were read in together lie in neighbouring buffers, so the scan probably goes
 * on as it came. A prefetch reads nothing and cannot fault, so a wrong guess, even of a buffer that
 * is not pinned, costs only the time to make it.
 */
static const char *
tuples_guess_ahead(Buffer current, Buffer previous, int pages)
{
	Buffer guess = current + pages * (current - previous);

	if (BufferIsLocal(current) || abs(current - previous) != 1 || guess < 1 || guess > NBuffers)
		guess = current;
	return BufferGetPage(guess);
}

/* Most columns of a table with NULLs have none, and then need no test for each tuple. */
static void
tuples_find_nulls(PageTuples *tuples)
{
	int stored = Min(tuples->attribute_count, tuples->fewest_attributes);
	int length = BITMAPLEN(stored);
	int fixed = 0;

	memset(tuples->never_null, 0xFF, length);
	for (int i = 0; (tuples->any_infomask & HEAP_HASNULL) && i < tuples->count; i++)
	{
		HeapTupleHeader header = tuples->headers[i];

		if (header->t_infomask & HEAP_HASNULL)
			for (int byte = 0; byte < length; byte++)
				tuples->never_null[byte] &= header->t_bits[byte];
	}

	while (fixed < stored && tuples->attributes[fixed].length > 0 &&
		   !att_isnull(fixed, tuples->never_null))
		fixed++;
	tuples->fixed_count = fixed;
}

void
afs_tuples_collect(PageTuples *tuples, HeapScanDesc heap)
{
	Page page = BufferGetPage(heap->rs_cbuf);
	const char *next_page = tuples_guess_ahead(heap->rs_cbuf, tuples->buffer, 1);
	const char *later_page = tuples_guess_ahead(heap->rs_cbuf, tuples->buffer, TLB_LEAD_PAGES);
	const OffsetNumber *visible = heap->rs_vistuples;
	int count = (int) heap->rs_ntuples;
	int share = (BLCKSZ + count - 1) / count;
	int fewest_attributes = MaxHeapAttributeNumber;
	uint16 any_infomask = 0;

	for (int offset = 0; offset < BLCKSZ; offset += MEMORY_PAGE)
		__builtin_prefetch(later_page + offset);

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader header =
			(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, visible[i]));

		/* A share with each tuple, because all at once would stall. */
		__builtin_prefetch(next_page + i * share);
		for (int offset = CACHE_LINE; unlikely(offset < share); offset += CACHE_LINE)
			__builtin_prefetch(next_page + i * share + offset);

		tuples->headers[i] = header;
		any_infomask |= header->t_infomask;
		fewest_attributes = Min(fewest_attributes, (int) HeapTupleHeaderGetNatts(header));
	}
	tuples->count = count;
	tuples->any_infomask = any_infomask;
	tuples->fewest_attributes = fewest_attributes;
	tuples->buffer = heap->rs_cbuf;
	tuples->next_attribute = NOT_WALKING;
	tuples_find_nulls(tuples);
}

void
afs_tuples_adopt(PageTuples *tuples, int count)
{
	tuples->count = count;
	tuples->any_infomask = 0;
	tuples->fewest_attributes = MaxHeapAttributeNumber;
	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader header = tuples->headers[i];

		tuples->any_infomask |= header->t_infomask;
		tuples->fewest_attributes =
			Min(tuples->fewest_attributes, (int) HeapTupleHeaderGetNatts(header));
	}
	tuples->next_attribute = NOT_WALKING;
	tuples_find_nulls(tuples);
}

/* Reads the value at *position and steps past it, by the rules of heap_deform_tuple. */
static pg_attribute_always_inline Datum
tuples_fetch(char **position, int length, bool by_value, uintptr_t alignment)
{
	char *start = *position;

	/* A varlena with a one-byte header is not aligned; padding is always zero. */
	if (length != -1 || !VARATT_NOT_PAD_BYTE(start))
		start = (char *) TYPEALIGN(alignment, start);
	*position = att_addlength_pointer(start, length, start);
	return fetch_att(start, by_value, length);
}

static inline char *
tuples_data(HeapTupleHeader header)
{
	return (char *) header + header->t_hoff;
}

/* Called with a constant length and by_value, this becomes loops that test neither. */
static pg_attribute_always_inline bool
tuples_read_as(PageTuples *tuples, int index, VectorSpace *into, int length, bool by_value)
{
	const Attribute *attribute = &tuples->attributes[index];
	uintptr_t alignment = attribute->alignment;
	int start = attribute->start;
	int count = tuples->count;
	Datum *values = into->values;
	bool has_nulls = false;

	if (length > 0 && index < tuples->fixed_count)
	{
		for (int i = 0; i < count; i++)
			values[i] = fetch_att(tuples_data(tuples->headers[i]) + start, by_value, length);
		return false;
	}
	if (index < tuples->fewest_attributes && !att_isnull(index, tuples->never_null))
	{
		for (int i = 0; i < count; i++)
			values[i] = tuples_fetch(&tuples->positions[i], length, by_value, alignment);
		return false;
	}

	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader header = tuples->headers[i];
		bool is_null = false;

		if (unlikely(index >= (int) HeapTupleHeaderGetNatts(header)))
		{
			values[i] = attribute->missing_value;
			is_null = attribute->missing_is_null;
		}
		else if ((header->t_infomask & HEAP_HASNULL) && att_isnull(index, header->t_bits))
		{
			values[i] = (Datum) 0;
			is_null = true;
		}
		else
			values[i] = tuples_fetch(&tuples->positions[i], length, by_value, alignment);
		into->nulls[i] = is_null;
		has_nulls |= is_null;
	}
	return has_nulls;
}

/* Returns whether there are NULLs. Unless the attribute is a fixed one, the walk must be at it. */
static bool
tuples_read_one(PageTuples *tuples, int index, VectorSpace *into)
{
	const Attribute *attribute = &tuples->attributes[index];

	if (attribute->length == -1)
		return tuples_read_as(tuples, index, into, -1, false);
	if (attribute->by_value && attribute->length == sizeof(int32))
		return tuples_read_as(tuples, index, into, sizeof(int32), true);
	if (attribute->by_value && attribute->length == sizeof(int64))
		return tuples_read_as(tuples, index, into, sizeof(int64), true);
	return tuples_read_as(tuples, index, into, attribute->length, attribute->by_value);
}

static void
tuples_begin_walk(PageTuples *tuples)
{
	int skipped = tuples->fixed_count > 0 ? tuples->attributes[tuples->fixed_count - 1].end : 0;

	for (int i = 0; i < tuples->count; i++)
		tuples->positions[i] = tuples_data(tuples->headers[i]) + skipped;
	tuples->next_attribute = tuples->fixed_count;
}

Vector
afs_tuples_read(PageColumn column, VectorSpace *into)
{
	PageTuples *tuples = column.tuples;
	int index = column.index;

	if (index >= tuples->fixed_count)
	{
		if (tuples->next_attribute > index)
			tuples_begin_walk(tuples);
		for (; tuples->next_attribute < index; tuples->next_attribute++)
			(void) tuples_read_one(tuples, tuples->next_attribute, into);
		tuples->next_attribute++;
	}
	return (Vector){into->values, tuples_read_one(tuples, index, into) ? into->nulls : NULL};
}

void
afs_tuples_keep(PageTuples *tuples, const bool *keep)
{
	int count = tuples->count;
	int kept = 0;

	/* Without a branch, which a filter that passes half would mispredict. */
	for (int i = 0; tuples->next_attribute != NOT_WALKING && i < count; i++)
	{
		tuples->positions[kept] = tuples->positions[i];
		kept += keep[i];
	}
	kept = 0;
	for (int i = 0; i < count; i++)
	{
		tuples->headers[kept] = tuples->headers[i];
		kept += keep[i];
	}
	tuples->count = kept;
}

void
afs_tuples_keep_first(PageTuples *tuples, int count)
{
	tuples->count = count;
}
