/*
 * Looks up a page's tuples in the tables that the executor has built for hash joins.
 *
 * If the hashed rows fit in memory and their keys are distinct, a join only adds columns to the
 * scanned rows and perhaps drops some. Comparing integers cannot fail, so that can be done for a
 * whole page ahead of the executor. The partners are read a column at a time, like the page itself.
 */
#include "postgres.h"

#include "access/transam.h"
#include "executor/executor.h"
#include "executor/hashjoin.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "port/pg_bitutils.h"

#include "compat.h"
#include "page_join.h"
#include "predicate.h"
#include "types.h"

/* 2^64 divided by the golden ratio, which spreads consecutive keys evenly. */
#define KEY_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)

typedef struct Entry
{
	Datum key;
	HeapTupleHeader tuple; /* NULL if the entry is free */
} Entry;

struct PageJoin
{
	HashJoinState *node;
	TupleDesc columns;
	int columns_above; /* how many the joins above have hashed */
	AttrNumber inner_key;
	Expr *outer_key;

	/* The executor's hash function differs between versions, so its tuples are indexed anew. */
	JoinReadiness readiness;
	Entry *entries;
	int entry_bits;

	PageTuples *partners;
	VectorSpace keys;
	bool found[MaxHeapTuplesPerPage];
};

/* A left join's partner where there is none. It stores no attribute, so each is NULL. */
static HeapTupleHeaderData no_partner;

static bool
join_is_lookup(const HashJoin *plan)
{
	JoinType type = plan->join.jointype;
	const OpExpr *clause = linitial_node(OpExpr, plan->hashclauses);

	return (type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI) &&
		   plan->join.joinqual == NIL && plan->join.plan.qual == NIL &&
		   list_length(plan->hashclauses) == 1 && clause->opno < FirstGenbkiObjectId &&
		   afs_is_integer_type(exprType(linitial(clause->args))) &&
		   afs_is_integer_type(exprType(lsecond(clause->args))) &&
		   afs_bare_column(linitial(clause->args)) != 0 &&
		   afs_bare_column(lsecond(clause->args)) != 0;
}

static int
join_count_columns(List *joins)
{
	const PageJoin *lowest = joins != NIL ? linitial(joins) : NULL;

	return lowest != NULL ? lowest->columns_above + lowest->columns->natts : 0;
}

PageJoin *
afs_join_create(HashJoinState *node, List *above)
{
	const HashJoin *plan = (const HashJoin *) node->js.ps.plan;
	TupleDesc columns = node->hj_HashTupleSlot->tts_tupleDescriptor;
	List *keys = linitial_node(OpExpr, plan->hashclauses)->args;
	PageJoin *join;

	if (!join_is_lookup(plan) ||
		join_count_columns(above) + columns->natts > MaxTupleAttributeNumber)
		return NULL;
	join = palloc0(sizeof(PageJoin));
	join->node = node;
	join->columns = columns;
	join->columns_above = join_count_columns(above);
	join->outer_key = linitial(keys);
	join->inner_key = afs_bare_column(lsecond(keys));
	join->readiness = JOIN_IS_WAITING;
	join->partners = afs_tuples_create(columns);
	return join;
}

static Node *
join_renumber(Node *expression, void *join)
{
	Node *copy = expression_tree_mutator(expression, join_renumber, join);

	if (copy != NULL && IsA(copy, Var) && ((Var *) copy)->varno == INNER_VAR)
		((Var *) copy)->varattno += ((PageJoin *) join)->columns_above;
	return copy;
}

List *
afs_join_targets(const PageJoin *join)
{
	return (List *) join_renumber((Node *) join->node->js.ps.plan->targetlist, (void *) join);
}

Expr *
afs_join_key(const PageJoin *join)
{
	return join->outer_key;
}

/* Returns the key's entry, or the free one where it belongs. fetch_att has extended its sign. */
static inline Entry *
join_find(const PageJoin *join, Datum key)
{
	uint64 mask = (UINT64CONST(1) << join->entry_bits) - 1;
	uint64 place = DatumGetUInt64(key) * KEY_MULTIPLIER >> (64 - join->entry_bits);

	while (join->entries[place].key != key && join->entries[place].tuple != NULL)
		place = (place + 1) & mask;
	return &join->entries[place];
}

/* Returns false if another tuple has the same key. */
static bool
join_add(PageJoin *join, MinimalTuple stored)
{
	HeapTupleData tuple = {.t_len = stored->t_len + MINIMAL_TUPLE_OFFSET,
						   .t_data = (HeapTupleHeader) ((char *) stored - MINIMAL_TUPLE_OFFSET)};
	bool is_null;
	Datum key = heap_getattr(&tuple, join->inner_key, join->columns, &is_null);
	Entry *entry = join_find(join, key);

	CHECK_FOR_INTERRUPTS();
	if (is_null)
		return true;
	if (entry->tuple != NULL)
		return false;
	*entry = (Entry){key, tuple.t_data};
	return true;
}

static JoinReadiness
join_index_table(PageJoin *join, HashJoinTable table)
{
	if (table->nbatch > 1)
		return JOIN_IS_EXECUTORS;
	/* At most half of the entries are used. */
	join->entry_bits = pg_ceil_log2_64((uint64) table->totalTuples + 1) + 1;
	join->entries = MemoryContextAllocExtended(table->hashCxt, sizeof(Entry) << join->entry_bits,
											   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (int bucket = 0; bucket < table->nbuckets; bucket++)
		for (HashJoinTuple each = table->buckets.unshared[bucket]; each != NULL;
			 each = each->next.unshared)
			if (!join_add(join, HJTUPLE_MINTUPLE(each)))
			{
				pfree(join->entries);
				return JOIN_IS_EXECUTORS;
			}
	return JOIN_IS_READY;
}

JoinReadiness
afs_joins_prepare(List *joins)
{
	ListCell *cell;

	foreach (cell, joins)
	{
		PageJoin *join = lfirst(cell);

		if (join->readiness == JOIN_IS_WAITING && join->node->hj_HashTable != NULL)
			join->readiness = join_index_table(join, join->node->hj_HashTable);
		if (join->readiness != JOIN_IS_READY)
			return join->readiness;
	}
	return JOIN_IS_READY;
}

TupleDesc
afs_joins_describe(List *joins)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, joins)
		columns = list_concat_copy(
			innerPlanState(((PageJoin *) lfirst(cell))->node)->plan->targetlist, columns);
	return ExecTypeFromTL(columns);
}

PageColumn
afs_joins_locate(List *joins, PageTuples *table, bool is_hashed, int attribute)
{
	ListCell *cell;

	foreach (cell, is_hashed ? joins : NIL)
	{
		const PageJoin *join = lfirst(cell);

		if (attribute > join->columns_above)
			return afs_tuples_column(join->partners, attribute - join->columns_above);
	}
	return afs_tuples_column(table, attribute);
}

/* Sets the partners' headers, and returns whether every tuple stays. */
static bool
join_probe(PageJoin *join, PageColumn key, int count)
{
	Vector keys = afs_tuples_read(key, &join->keys);
	bool keeps_all = join->node->js.jointype == JOIN_LEFT;
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		bool is_null = keys.nulls != NULL && keys.nulls[i];
		HeapTupleHeader partner = is_null ? NULL : join_find(join, keys.values[i])->tuple;

		join->found[i] = keeps_all || partner != NULL;
		join->partners->headers[kept] = partner != NULL ? partner : &no_partner;
		kept += join->found[i];
	}
	afs_tuples_adopt(join->partners, kept);
	return kept == count;
}

void
afs_joins_apply(List *joins, const PageColumn *keys, PageTuples *table)
{
	for (int i = 0; i < list_length(joins); i++)
	{
		PageJoin *join = list_nth(joins, i);

		if (join_probe(join, keys[i], table->count))
			continue;
		afs_tuples_keep(table, join->found);
		for (int lower = 0; lower < i; lower++)
			afs_tuples_keep(((PageJoin *) list_nth(joins, lower))->partners, join->found);
	}
}
