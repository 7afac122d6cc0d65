/*
 * Stores the rows of a binary COPY into a table that has nothing to evaluate.
 *
 * CopyFrom allocates, fills and frees a slot's tuple for each row. Here tuples are formed side by
 * side in one block. heap_multi_insert still stores them, so TOAST, WAL, serializable checks and
 * statistics remain PostgreSQL's own.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/copyfrom_internal.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "bulk_insert.h"
#include "bulk_row.h"
#include "compat.h"

/* COPY stores this many rows at a time too. */
#define MOST_TUPLES 1000
#define BLOCK_BYTES (2 * 1024 * 1024)

/* A slot that only carries a finished tuple to heap_multi_insert, which copies it no further. */
typedef struct Carrier
{
	TupleTableSlot slot;
	HeapTupleData tuple;
} Carrier;

typedef struct Bulk
{
	Relation table;
	CommandId command;
	int options;
	BulkInsertState buffers;
	uint64 stored;

	MemoryContext scratch; /* for whatever lasts until the tuples are stored */
	char *block;
	size_t bytes; /* of the tuples; only the last can lie beyond the block */
	int count;
	TupleTableSlot *slots[MOST_TUPLES];
} Bulk;

static void
bulk_leave_slot(TupleTableSlot *slot pg_attribute_unused())
{
}

static HeapTuple
bulk_carried_tuple(TupleTableSlot *slot)
{
	return &((Carrier *) slot)->tuple;
}

static const TupleTableSlotOps carrier_operations = {
	.base_slot_size = sizeof(Carrier),
	.init = bulk_leave_slot,
	.materialize = bulk_leave_slot,
	.get_heap_tuple = bulk_carried_tuple,
};

bool
afs_bulk_insert_is_possible(CopyFromState copy)
{
	Relation table = copy->rel;
	TupleDesc columns = RelationGetDescr(table);

	/* A user's type may be a domain, with constraints and a default of its own. */
	for (int i = 0; i < columns->natts; i++)
		if (TupleDescAttr(columns, i)->atttypid >= FirstGenbkiObjectId)
			return false;
	return copy->opts.binary && !copy->opts.freeze && copy->num_defaults == 0 &&
		   table->rd_rel->relkind == RELKIND_RELATION &&
		   table->rd_tableam == GetHeapamTableAmRoutine() && !table->rd_rel->relispartition &&
		   !table->rd_rel->relhasindex && table->trigdesc == NULL && columns->constr == NULL;
}

static Bulk *
bulk_begin(Relation table)
{
	Bulk *bulk = palloc0(sizeof(Bulk));

	bulk->table = table;
	bulk->command = GetCurrentCommandId(true);
	/* As COPY assumes, a file that this transaction made has no free space worth looking for. */
	if (table->rd_createSubid != InvalidSubTransactionId ||
		AFS_NEW_FILE_SUBTRANSACTION(table) != InvalidSubTransactionId)
		bulk->options = TABLE_INSERT_SKIP_FSM;
	bulk->buffers = GetBulkInsertState();
	bulk->scratch = AllocSetContextCreate(CurrentMemoryContext, "rows", ALLOCSET_DEFAULT_SIZES);
	bulk->block = palloc(BLOCK_BYTES);
	for (int i = 0; i < MOST_TUPLES; i++)
		bulk->slots[i] = MakeTupleTableSlot(NULL, &carrier_operations);
	return bulk;
}

/* As heap_form_tuple does, but for the fields that heap_multi_insert sets. */
static inline void
bulk_form_tuple(Bulk *bulk, Datum *values, bool *nulls)
{
	TupleDesc columns = RelationGetDescr(bulk->table);
	TupleTableSlot *slot = bulk->slots[bulk->count++];
	size_t data_bytes = heap_compute_data_size(columns, values, nulls);
	bool has_nulls = false;
	size_t header_bytes;
	size_t length;
	HeapTupleHeader header;

	for (int i = 0; i < columns->natts; i++)
		has_nulls |= nulls[i];
	header_bytes = MAXALIGN(SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(columns->natts) : 0));
	length = header_bytes + data_bytes;
	if (likely(bulk->bytes + length <= BLOCK_BYTES))
		header = memset(bulk->block + bulk->bytes, 0, length);
	else
		header = palloc0(length);
	bulk->bytes += MAXALIGN(length);

	HeapTupleHeaderSetNatts(header, columns->natts);
	header->t_hoff = header_bytes;
	heap_fill_tuple(columns, values, nulls, (char *) header + header_bytes, data_bytes,
					&header->t_infomask, has_nulls ? header->t_bits : NULL);
	((Carrier *) slot)->tuple = (HeapTupleData){.t_len = length, .t_data = header};
	slot->tts_flags &= ~TTS_FLAG_EMPTY;
}

static void
bulk_store(Bulk *bulk)
{
	heap_multi_insert(bulk->table, bulk->slots, bulk->count, bulk->command, bulk->options,
					  bulk->buffers);
	bulk->stored += bulk->count;
	pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, bulk->stored);
	bulk->count = 0;
	bulk->bytes = 0;
	MemoryContextReset(bulk->scratch);
}

uint64
afs_bulk_insert(CopyFromState copy)
{
	/* EndCopyFrom frees this context. */
	MemoryContext caller = MemoryContextSwitchTo(copy->copycontext);
	int attribute_count = RelationGetNumberOfAttributes(copy->rel);
	Datum *values = palloc0(attribute_count * sizeof(Datum));
	bool *nulls = memset(palloc(attribute_count), true, attribute_count);
	RowReader *reader = afs_row_reader_create(copy);
	Bulk *bulk = bulk_begin(copy->rel);
	ErrorContextCallback context = {error_context_stack, CopyFromErrorCallback, copy};

	elog(DEBUG1, "arrow_flight_sql: forming the tuples of \"%s\" directly", copy->cur_relname);
	error_context_stack = &context;
	MemoryContextSwitchTo(bulk->scratch);
	while (afs_row_read(reader, values, nulls))
	{
		bulk_form_tuple(bulk, values, nulls);
		if (bulk->count == MOST_TUPLES || bulk->bytes >= BLOCK_BYTES)
			bulk_store(bulk);
		CHECK_FOR_INTERRUPTS();
	}
	if (bulk->count > 0)
		bulk_store(bulk);
	MemoryContextSwitchTo(caller);
	error_context_stack = context.previous;

	FreeBulkInsertState(bulk->buffers);
	table_finish_bulk_insert(bulk->table, bulk->options);
	return bulk->stored;
}
