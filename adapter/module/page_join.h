/*
 * Looks up a page's tuples in the tables that the executor has built for hash joins.
 */
#ifndef AFS_PAGE_JOIN_H
#define AFS_PAGE_JOIN_H

#include "nodes/execnodes.h"

#include "page_tuples.h"

typedef struct PageJoin PageJoin;

typedef enum JoinReadiness
{
	JOIN_IS_READY,
	JOIN_IS_WAITING, /* the executor has not built the table yet */
	JOIN_IS_EXECUTORS,
} JoinReadiness;

/*
 * Returns NULL unless the join is on one integer column and has no other condition. `above` lists
 * the joins that this join's rows go on to. The join lives in the current memory context.
 */
extern PageJoin *afs_join_create(HashJoinState *node, List *above);

/*
 * The join's target list and its outer key. A Var of INNER_VAR in the targets counts the hashed
 * columns of all joins together, so it keeps its meaning down to the scan.
 */
extern List *afs_join_targets(const PageJoin *join);
extern Expr *afs_join_key(const PageJoin *join);

/* The functions below take a scan's joins, the lowest first. */

extern JoinReadiness afs_joins_prepare(List *joins);

/* Describes the hashed columns of all the joins. */
extern TupleDesc afs_joins_describe(List *joins);

/* Finds a column that is hashed, or else one of the scanned table's, and readies it for reading. */
extern PageColumn afs_joins_locate(List *joins, PageTuples *table, bool is_hashed, int attribute);

/* Finds the partners of the table's tuples. An inner join drops a tuple that has none. */
extern void afs_joins_apply(List *joins, const PageColumn *keys, PageTuples *table);

#endif
