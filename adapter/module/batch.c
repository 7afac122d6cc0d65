/*
 * Collects a result's rows into record batches, and sends each one when it is full.
 *
 * A batch goes out as one message: a table of its nodes and buffers, in the very form that Arrow's
 * IPC metadata gives them, and then the buffers as an IPC body. The gateway reads only the table.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <unistd.h>

#include "libpq/libpq.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "arrow_flight_sql.h"
#include "batch.h"
#include "column.h"
#include "describe.h"
#include "outbox.h"
#include "result_columns.h"
#include "stop.h"

/* gRPC clients accept 4 MiB unless told otherwise. This leaves room for the widest metadata. */
#define LARGEST_BODY ((4 * 1024 - 256) * 1024)
/*
 * The client reads one batch while the next is made, so a small result gains by having several.
 * After the first, each is as large as all before it together, up to batch_size.
 */
#define FIRST_BATCH_BYTES (128 * 1024)
/* Kept between results, because touching new memory costs more than filling it. */
#define RETAINED_BYTES (4 * 1024 * 1024)
/* Only a single huge row has a buffer larger than this. */
#define HUGE_STEP (8 * 1024 * 1024)

struct Batch
{
	int rows;
	int row_capacity;
	int column_count;
	Column *columns;

	size_t row_bits;       /* what each row takes, whatever its values */
	size_t variable_bytes; /* what strings and list elements have added */
	size_t full_bytes;     /* for this batch */
	size_t largest_bytes;  /* batch_size, as the result began */

	MemoryContext scratch; /* for detoasted and printed values */
	Outbox outbox;

	/* One row, picked out of a run. */
	Datum *row_values;
	bool *row_nulls;
	/* The columns of a run that could not be converted ahead of their rows. */
	int *waiting;
	int waiting_count;
};

typedef struct MessageHeader
{
	uint32 kind; /* only its first byte is used */
	uint32 rows;
} MessageHeader;

/* Both an IPC FieldNode (length, NULL count) and an IPC Buffer (offset, length). */
typedef struct TableEntry
{
	int64 first;
	int64 second;
} TableEntry;

/* Offsets of the next node, buffer entry and buffer. Without a message it only measures. */
typedef struct MessageCursor
{
	char *message;
	size_t node;
	size_t buffer;
	size_t body_start;
	size_t body_length;
} MessageCursor;

static MemoryContext result_context;

static MemoryContext
batch_result_context(void)
{
	if (result_context != NULL)
		return result_context;
#ifdef AFS_SANITIZE
	/* Each buffer of any size gets its own malloc, so that the sanitizer sees its bounds. */
	result_context = AllocSetContextCreate(TopMemoryContext, "Arrow result", 0, 1024, 1024);
#else
	/* Unlike an AllocSet, this serves large buffers from the block that survives a reset. */
	result_context = GenerationContextCreate(TopMemoryContext, "Arrow result", RETAINED_BYTES,
											 RETAINED_BYTES, 4 * RETAINED_BYTES);
#endif
	return result_context;
}

static size_t
batch_next_size(const Batch *batch)
{
	return Min(batch->largest_bytes, Max(FIRST_BATCH_BYTES, batch->outbox.total_bytes));
}

Batch *
afs_batch_begin(TupleDesc columns)
{
	MemoryContext caller = MemoryContextSwitchTo(batch_result_context());
	Batch *batch = palloc0(sizeof(Batch));

	columns = afs_portal_columns(columns);
	batch->column_count = columns->natts;
	batch->columns = palloc(columns->natts * sizeof(Column));
	batch->row_values = palloc(columns->natts * sizeof(Datum));
	batch->row_nulls = palloc(columns->natts * sizeof(bool));
	batch->waiting = palloc(columns->natts * sizeof(int));
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, i);

		afs_column_init(&batch->columns[i], pstrdup(NameStr(attribute->attname)),
						afs_column_type(attribute), &batch->variable_bytes);
		batch->row_bits += Max(1, batch->columns[i].width * 8) + 1;
	}

	batch->largest_bytes = (size_t) afs_batch_kilobytes * 1024;
	batch->row_capacity =
		Min((size_t) afs_max_batch_rows, batch->largest_bytes * 8 / Max(1, batch->row_bits) + 1);
	for (int i = 0; i < columns->natts; i++)
		afs_column_reserve(&batch->columns[i], batch->row_capacity);

	batch->scratch = AllocSetContextCreate(result_context, "Arrow values", ALLOCSET_DEFAULT_SIZES);
	afs_outbox_init(&batch->outbox);
	batch->full_bytes = batch_next_size(batch);
	MemoryContextSwitchTo(caller);

	afs_describe_result(columns);
	return batch;
}

void
afs_batch_release(void)
{
	if (result_context != NULL)
		MemoryContextReset(result_context);
}

static void
batch_write_entry(MessageCursor *cursor, size_t *position, int64 first, int64 second)
{
	TableEntry entry = {first, second};

	if (cursor->message != NULL)
		memcpy(cursor->message + *position, &entry, sizeof(entry));
	*position += sizeof(entry);
}

static void
batch_append_to_body(MessageCursor *cursor, const void *bytes, size_t length)
{
	size_t padded = TYPEALIGN(8, length);

	if (cursor->message != NULL)
	{
		char *out = cursor->message + cursor->body_start + cursor->body_length;

		memcpy(out, bytes, length);
		memset(out + length, 0, padded - length);
	}
	cursor->body_length += padded;
}

static void
batch_write_buffer(MessageCursor *cursor, const void *bytes, size_t length)
{
	batch_write_entry(cursor, &cursor->buffer, cursor->body_length, length);
	batch_append_to_body(cursor, bytes, length);
}

/*
 * The same, for bytes that are not read again. Those of a huge value go back to the kernel as they
 * are copied, so that it takes no more of the backend's memory than the ordinary protocol would.
 */
static void
batch_move_buffer(MessageCursor *cursor, char *bytes, size_t length)
{
	size_t moved = 0;

	batch_write_entry(cursor, &cursor->buffer, cursor->body_length, length);
	for (; cursor->message != NULL && length - moved > HUGE_STEP; moved += HUGE_STEP)
	{
		uintptr_t page = (uintptr_t) sysconf(_SC_PAGESIZE);

		batch_append_to_body(cursor, bytes + moved, HUGE_STEP);
		(void) madvise((void *) TYPEALIGN(page, bytes + moved), HUGE_STEP - page, MADV_DONTNEED);
	}
	batch_append_to_body(cursor, bytes + moved, length - moved);
}

static int64
batch_count_nulls(const Column *column, int rows)
{
	int64 valid;

	if (!column->has_nulls)
		return 0;
	valid = pg_popcount((const char *) column->validity, rows / 8);
	if (rows % 8 != 0)
		valid += pg_number_of_ones[column->validity[rows / 8] & ((1 << (rows % 8)) - 1)];
	return rows - valid;
}

/* Writes the column's first `rows` rows; it may hold more. */
static void
batch_write_column(MessageCursor *cursor, const Column *column, int rows)
{
	const int32 *offsets = (const int32 *) column->values;
	int64 nulls = batch_count_nulls(column, rows);
	size_t bitmap = (rows + 7) / 8;

	batch_write_entry(cursor, &cursor->node, rows, nulls);
	batch_write_buffer(cursor, column->validity, nulls > 0 ? bitmap : 0);
	if (column->conversion == CONVERT_COMPOSITE)
		for (int i = 0; i < column->field_count; i++)
			batch_write_column(cursor, &column->fields[i], rows);
	else if (column->conversion == CONVERT_BOOL)
		batch_write_buffer(cursor, column->values, bitmap);
	else
		batch_write_buffer(cursor, column->values,
						   ((size_t) rows + afs_column_has_offsets(column)) * column->width);
	if (column->bytes.data != NULL)
		batch_move_buffer(cursor, column->bytes.data, offsets[rows]);
	if (column->element != NULL)
		batch_write_column(cursor, column->element, offsets[rows]);
}

static void
batch_write_columns(MessageCursor *cursor, const Batch *batch)
{
	for (int i = 0; i < batch->column_count; i++)
		batch_write_column(cursor, &batch->columns[i], batch->rows);
}

static void
batch_write_message(Batch *batch, char kind)
{
	MessageHeader header = {.kind = kind, .rows = batch->rows};
	MessageCursor sizes = {0};
	MessageCursor cursor = {.node = sizeof(header)};

	batch_write_columns(&sizes, batch);
	cursor.buffer = cursor.node + sizes.node;
	cursor.body_start = cursor.buffer + sizes.buffer;
	cursor.message = afs_outbox_reserve(&batch->outbox, cursor.body_start + sizes.body_length);
	memcpy(cursor.message, &header, sizeof(header));
	batch_write_columns(&cursor, batch);
}

/* Sends the batch's rows, if it has any, and drops whatever the columns hold beyond them. */
static void
batch_send(Batch *batch, char kind)
{
	if (batch->rows > 0)
	{
		if (kind != AFS_MESSAGE_LAST_BATCH)
			afs_outbox_expect(&batch->outbox, batch->largest_bytes);
		batch_write_message(batch, kind);
		afs_outbox_send(&batch->outbox);
		/* The last one leaves with the statement's completion. */
		if (kind != AFS_MESSAGE_LAST_BATCH)
			(void) pq_flush();
		/* A failed write is remembered, and raised here. */
		CHECK_FOR_INTERRUPTS();
		batch->full_bytes = batch_next_size(batch);
	}

	for (int i = 0; i < batch->column_count; i++)
		afs_column_reset(&batch->columns[i]);
	batch->rows = 0;
	batch->variable_bytes = 0;
}

static inline size_t
batch_bytes(const Batch *batch, int rows)
{
	return rows * batch->row_bits / 8 + batch->variable_bytes;
}

static inline bool
batch_is_full(const Batch *batch)
{
	return batch->rows == batch->row_capacity ||
		   batch_bytes(batch, batch->rows) >= batch->full_bytes;
}

static inline void
batch_leave_scratch(Batch *batch, MemoryContext caller)
{
	MemoryContextSwitchTo(caller);
	if (!batch->scratch->isReset)
		MemoryContextReset(batch->scratch);
}

static inline void
batch_convert_row(Batch *batch, const Datum *values, const bool *nulls)
{
	MemoryContext caller = MemoryContextSwitchTo(batch->scratch);

	for (int i = 0; i < batch->column_count; i++)
		afs_column_append_one(&batch->columns[i], values[i], nulls[i]);
	batch_leave_scratch(batch, caller);
}

void
afs_batch_append_row(Batch *batch, const Datum *values, const bool *nulls)
{
	batch_convert_row(batch, values, nulls);

	/* A row's size is known only once it is converted. If it is too much, it starts a batch. */
	if (unlikely(batch_bytes(batch, batch->rows + 1) > LARGEST_BODY && batch->rows > 0))
	{
		batch_send(batch, AFS_MESSAGE_BATCH);
		batch_convert_row(batch, values, nulls);
	}
	batch->rows++;

	if (unlikely(batch_is_full(batch)))
		batch_send(batch, AFS_MESSAGE_BATCH);
}

static inline NullableDatum
batch_pick(const Run *run, const TupleTableSlot *computed, int column)
{
	const Vector *vector = &run->vectors[column];

	if (vector->values == NULL)
		return (NullableDatum){computed->tts_values[column], computed->tts_isnull[column]};
	return (NullableDatum){vector->values[run->next],
						   vector->nulls != NULL && vector->nulls[run->next]};
}

static void
batch_append_next(Batch *batch, Run *run, const TupleTableSlot *computed)
{
	for (int i = 0; i < batch->column_count; i++)
	{
		NullableDatum picked = batch_pick(run, computed, i);

		batch->row_values[i] = picked.value;
		batch->row_nulls[i] = picked.isnull;
	}
	afs_batch_append_row(batch, batch->row_values, batch->row_nulls);
	run->next++;
}

static inline TupleTableSlot *
batch_compute_next(Run *run)
{
	CHECK_FOR_INTERRUPTS();
	return run->compute != NULL ? run->compute(run) : NULL;
}

/*
 * Converts the next rows a column at a time, in the columns where that can raise no error. Returns
 * false, with nothing changed, if a value is refused or the rows would make too large a message.
 */
static bool
batch_convert_ahead(Batch *batch, const Run *run, int count)
{
	MemoryContext caller = MemoryContextSwitchTo(batch->scratch);
	size_t bytes_before = batch->variable_bytes;
	size_t most_bytes = LARGEST_BODY - (batch->rows + count) * batch->row_bits / 8;
	bool converted = true;

	batch->waiting_count = 0;
	for (int i = 0; converted && i < batch->column_count; i++)
	{
		const Vector *vector = &run->vectors[i];

		if (vector->values == NULL || !afs_column_is_predictable(&batch->columns[i]))
			batch->waiting[batch->waiting_count++] = i;
		else
			converted = afs_column_try_append(
				&batch->columns[i], vector->values + run->next,
				vector->nulls != NULL ? vector->nulls + run->next : NULL, count, most_bytes);
	}
	batch_leave_scratch(batch, caller);
	if (converted)
		return true;

	for (int i = 0; i < batch->column_count; i++)
		afs_column_truncate(&batch->columns[i], batch->rows);
	batch->variable_bytes = bytes_before;
	return false;
}

/*
 * Converts the waiting columns a row at a time, up to row `end`. If the batch fills or the read is
 * stopped, the batch is sent without the rows that are incomplete, and the function returns early.
 */
static void
batch_complete_rows(Batch *batch, Run *run, int end, size_t bytes_ahead)
{
	while (run->next < end)
	{
		TupleTableSlot *computed = batch_compute_next(run);
		MemoryContext caller = MemoryContextSwitchTo(batch->scratch);
		size_t bytes;

		for (int i = 0; i < batch->waiting_count; i++)
		{
			NullableDatum picked = batch_pick(run, computed, batch->waiting[i]);

			afs_column_append_one(&batch->columns[batch->waiting[i]], picked.value, picked.isnull);
		}
		batch_leave_scratch(batch, caller);

		bytes = batch_bytes(batch, batch->rows + 1);
		if (unlikely(bytes > LARGEST_BODY))
		{
			batch_send(batch, AFS_MESSAGE_BATCH);
			batch_append_next(batch, run, computed);
			return;
		}
		batch->rows++;
		run->next++;
		if (unlikely(bytes - bytes_ahead >= batch->full_bytes || afs_stop_requested()))
		{
			batch_send(batch, AFS_MESSAGE_BATCH);
			return;
		}
	}
}

void
afs_batch_append_run(Batch *batch, Run *run)
{
	while (run->next < run->end && !afs_stop_requested())
	{
		int count = Min(run->end - run->next, batch->row_capacity - batch->rows);
		int end = run->next + count;
		size_t bytes_before = batch->variable_bytes;

		if (!run->may_be_huge && batch_convert_ahead(batch, run, count))
		{
			if (batch->waiting_count > 0)
				batch_complete_rows(batch, run, end, batch->variable_bytes - bytes_before);
			else
			{
				batch->rows += count;
				run->next = end;
			}
			if (batch_is_full(batch))
				batch_send(batch, AFS_MESSAGE_BATCH);
		}
		while (run->next < end && !afs_stop_requested())
			batch_append_next(batch, run, batch_compute_next(run));
	}
}

void
afs_batch_finish(Batch *batch)
{
	batch_send(batch, AFS_MESSAGE_LAST_BATCH);
}
