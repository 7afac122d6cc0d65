/*
 * Decides which of a plan's table scans go a page at a time, and stands in for those nodes.
 *
 * The executor still runs the plan, so partition pruning, one-time filters, hooks and statistics
 * work as ever. A scan that is drained appends all its rows to the batch and returns none, which is
 * right only beneath nodes that pass rows on in order: Append, Result, Limit, Gather and the joins
 * of page_join.c. Any other sequential scan that runs once can still be filtered by page.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "page_join.h"
#include "page_output.h"
#include "page_plan.h"
#include "page_scan.h"
#include "predicate.h"

/* One process that goes a page at a time outruns this many workers and their leader. */
#define MOST_WORKERS_REPLACED 3
/* For fewer rows than this, setting up a page scan costs more than it saves. */
#define FEWEST_INDEX_ROWS 50

typedef struct Leaf
{
	ScanState *node;
	List *predicates;
	const Route *route; /* NULL if the node above needs the rows */
	PageScan *scan;
} Leaf;

typedef struct Takeover
{
	Batch *batch;
	List *leaves;
	List *gathers;
	List *appends;
	/* Why some of the rows are the executor's; the first reason found, or NULL. */
	const char *obstacle;

	LimitState *limit;
	Leaf **leaves_by_node_id;
} Takeover;

/* A plan node has nowhere to keep this, and only the top-level statement is ever taken over. */
static Takeover *takeover;

static const char *last_verdict = "no query has run";
static const char *last_obstacle;

static bool
plan_choose_no_branch(AppendState *node pg_attribute_unused())
{
	return false;
}

static void
plan_drain(Leaf *leaf)
{
	ListCell *cell;

	if (afs_page_scan_drain(leaf->scan, leaf->route, takeover->limit, takeover->batch))
		return;
	/* The executor would ask for no other row, so nothing of a later branch may run. */
	foreach (cell, takeover->appends)
	{
		AppendState *append = lfirst(cell);

		append->choose_next_subplan = plan_choose_no_branch;
		append->as_syncdone = true;
	}
}

/*
 * The executor decides when to build a join's table, and may want a row first. Whenever a join asks
 * for another row, it has passed on all that came of the earlier ones.
 */
static bool
plan_can_drain(Leaf *leaf)
{
	JoinReadiness readiness = afs_joins_prepare(leaf->route->joins);

	if (readiness == JOIN_IS_EXECUTORS)
	{
		leaf->route = NULL;
		last_verdict = "page filter";
		last_obstacle = "the hashed side of a join has a key twice, or does not fit in memory";
	}
	return readiness == JOIN_IS_READY;
}

static TupleTableSlot *
plan_run_scan(PlanState *node)
{
	Leaf *leaf = takeover->leaves_by_node_id[node->plan->plan_node_id];

	if (unlikely(leaf->scan == NULL))
		leaf->scan = afs_page_scan_begin(leaf->node, leaf->predicates);
	if (leaf->route == NULL || !afs_page_scan_is_between_pages(leaf->scan) || !plan_can_drain(leaf))
		return afs_page_scan_next(leaf->scan);
	plan_drain(leaf);
	leaf->scan = NULL;
	return NULL;
}

/* Runs the plan beneath a Gather in this process, as PostgreSQL does if no worker is free. */
static TupleTableSlot *
plan_run_without_workers(PlanState *gather)
{
	return ExecProcNode(outerPlanState(gather));
}

static void
plan_note(Takeover *plan, const char *obstacle)
{
	if (plan->obstacle == NULL)
		plan->obstacle = obstacle;
}

/* Replaces each reference to a node's column with its expression. Hashed columns stay. */
static Node *
plan_substitute(Node *expression, void *targets)
{
	const Var *column = (const Var *) expression;

	if (expression != NULL && IsA(expression, Var) && column->varno != INNER_VAR)
		return (Node *) list_nth_node(TargetEntry, targets, column->varattno - 1)->expr;
	return expression_tree_mutator(expression, plan_substitute, targets);
}

/* Whether the route uses each of a node's computed targets once for each row, and in its order. */
static bool
plan_keeps_computation(const Route *route, List *targets)
{
	bool is_prefix = route->joins == NIL && list_length(route->columns) <= list_length(targets);
	ListCell *cell;

	foreach (cell, route->columns)
		is_prefix &= IsA(lfirst(cell), Var) &&
					 ((Var *) lfirst(cell))->varattno == foreach_current_index(cell) + 1;
	for (int i = is_prefix ? list_length(route->columns) : 0; i < list_length(targets); i++)
		if (!afs_output_is_plain(list_nth_node(TargetEntry, targets, i)->expr))
			return false;
	return true;
}

/* Turns a route from a node's targets into a route from its input. */
static Route *
plan_descend(Takeover *plan, const Route *above, List *targets)
{
	Route *below;

	if (above == NULL)
		return NULL;
	/* What the node computes may fail or have effects, so it must be computed just as often. */
	if (!plan_keeps_computation(above, targets))
	{
		plan_note(plan, "a column is computed in several steps, or is not returned");
		return NULL;
	}
	below = palloc(sizeof(Route));
	below->joins = list_copy(above->joins);
	below->keys = (List *) plan_substitute((Node *) above->keys, targets);
	below->columns = (List *) plan_substitute((Node *) above->columns, targets);
	return below;
}

static const char *
plan_find_index_obstacle(const IndexScanState *node, const Route *route)
{
	if (route->joins != NIL)
		return "an index scan is joined";
	if (node->iss_RelationDesc->rd_rel->relam != BTREE_AM_OID)
		return "an index is not a B-tree";
	if (node->ss.ps.plan->plan_rows < FEWEST_INDEX_ROWS)
		return "an index scan is expected to find few rows";
	/* Each fetch may fail, and must not do so before an earlier row's own error. */
	if (IsolationIsSerializable())
		return "an index scan is serializable";
	return NULL;
}

static const char *
plan_find_scan_obstacle(const Leaf *leaf)
{
	ListCell *cell;

	if (list_length(leaf->predicates) < list_length(leaf->node->ps.plan->qual))
		return "a condition is not a plain test of one column";
	foreach (cell, leaf->route->columns)
		if (!afs_output_is_possible(lfirst(cell), leaf->node))
			return "a column needs a system column, a whole row or a subquery for each row";
	if (IsA(leaf->node, IndexScanState))
		return plan_find_index_obstacle((IndexScanState *) leaf->node, leaf->route);
	return NULL;
}

static void
plan_visit_scan(Takeover *plan, ScanState *node, const Route *route)
{
	const char *obstacle;
	Leaf *leaf;

	if (node->ss_currentRelation->rd_tableam != GetHeapamTableAmRoutine())
	{
		plan_note(plan, "a table is not a heap");
		return;
	}
	leaf = palloc0(sizeof(Leaf));
	leaf->node = node;
	leaf->predicates = afs_leading_predicates(node->ps.plan->qual);
	leaf->route = plan_descend(plan, route, node->ps.plan->targetlist);
	if (leaf->route != NULL && (obstacle = plan_find_scan_obstacle(leaf)) != NULL)
	{
		plan_note(plan, obstacle);
		leaf->route = NULL;
	}
	/* To hand every tuple up the plan is no quicker by page. */
	if (leaf->route != NULL || (IsA(node, SeqScanState) && leaf->predicates != NIL))
		plan->leaves = lappend(plan->leaves, leaf);
}

/* Whether sequential scans make all rows and compute nothing. There pages gain the most. */
static bool
plan_only_copies(const Takeover *plan)
{
	ListCell *cell;
	ListCell *column;

	foreach (cell, plan->leaves)
	{
		const Leaf *leaf = lfirst(cell);

		if (!IsA(leaf->node, SeqScanState) || leaf->route == NULL || leaf->route->joins != NIL)
			return false;
		foreach (column, leaf->route->columns)
			if (!afs_output_is_plain(lfirst(column)))
				return false;
	}
	return plan->obstacle == NULL;
}

static void plan_visit(Takeover *plan, PlanState *node, const Route *route);

/* Workers would share the scans beneath, so either all of those are drained or none is touched. */
static void
plan_visit_gather(Takeover *plan, PlanState *node, const Route *route)
{
	const Gather *gather = (const Gather *) node->plan;
	Takeover beneath = {0};

	if (route == NULL)
		return;
	plan_visit(&beneath, outerPlanState(node),
			   plan_descend(&beneath, route, node->plan->targetlist));
	if (gather->num_workers > MOST_WORKERS_REPLACED || gather->single_copy ||
		!plan_only_copies(&beneath))
		plan_note(&beneath, "the plan's parallel workers may be faster");
	if (beneath.obstacle != NULL)
	{
		plan_note(plan, beneath.obstacle);
		return;
	}
	plan->leaves = list_concat(plan->leaves, beneath.leaves);
	plan->appends = list_concat(plan->appends, beneath.appends);
	plan->gathers = lappend(plan->gathers, node);
}

static void
plan_visit_hash_join(Takeover *plan, PlanState *node, const Route *above)
{
	PageJoin *join = above != NULL ? afs_join_create((HashJoinState *) node, above->joins) : NULL;
	Route *route = join != NULL ? plan_descend(plan, above, afs_join_targets(join)) : NULL;
	Takeover hashed = {0};

	if (route != NULL)
	{
		route->joins = lcons(join, route->joins);
		route->keys = lcons(afs_join_key(join), route->keys);
	}
	else
		plan_note(plan, "a hash join is not a lookup by one integer column");
	plan_visit(plan, outerPlanState(node), route);

	/* The executor always makes the hashed rows, and that is no obstacle. */
	plan_visit(&hashed, outerPlanState(innerPlanState(node)), NULL);
	plan->leaves = list_concat(plan->leaves, hashed.leaves);
}

/* Visits the inputs that a node reads once, forwards and in this process. */
static void
plan_visit_inputs(Takeover *plan, PlanState *node)
{
	switch (nodeTag(node))
	{
		case T_AggState:
		case T_GroupState:
		case T_LimitState:
		case T_MergeJoinState:
		case T_NestLoopState:
		case T_ProjectSetState:
		case T_SortState:
		case T_UniqueState:
		case T_WindowAggState:
			plan_visit(plan, outerPlanState(node), NULL);
			break;
		case T_SubqueryScanState:
			plan_visit(plan, ((SubqueryScanState *) node)->subplan, NULL);
			break;
		default:
			break;
	}
}

static void
plan_visit(Takeover *plan, PlanState *node, const Route *route)
{
	check_stack_depth();
	if (IsA(node, SeqScanState) || IsA(node, IndexScanState))
		plan_visit_scan(plan, (ScanState *) node, route);
	else if (IsA(node, HashJoinState))
		plan_visit_hash_join(plan, node, route);
	else if (IsA(node, GatherState))
		plan_visit_gather(plan, node, route);
	else if (IsA(node, AppendState))
	{
		plan->appends = lappend(plan->appends, node);
		for (int i = 0; i < ((AppendState *) node)->as_nplans; i++)
			plan_visit(plan, ((AppendState *) node)->appendplans[i], route);
	}
	else if (IsA(node, ResultState) && outerPlanState(node) != NULL && node->plan->qual == NIL)
		plan_visit(plan, outerPlanState(node), plan_descend(plan, route, node->plan->targetlist));
	else
	{
		plan_note(plan, "the plan has a step that the executor must run, such as an aggregate, a "
						"sort or a bitmap scan");
		plan_visit_inputs(plan, node);
	}
}

/* A policy's conditions are never tested here, however plain they are. */
static bool
plan_has_row_security(const PlannedStmt *statement)
{
	ListCell *cell;

	foreach (cell, AFS_CHECKED_RELATIONS(statement))
	{
		const AfsCheckedRelation *relation = lfirst(cell);

		if (check_enable_rls(relation->relid, relation->checkAsUser, true) == RLS_ENABLED)
			return true;
	}
	return false;
}

static const char *
plan_find_general_obstacle(const QueryDesc *query, bool runs_to_end)
{
	if (!afs_page_scan)
		return "arrow_flight_sql.page_scan is off";
	if (query->operation != CMD_SELECT || query->plannedstmt->rowMarks != NIL || !runs_to_end ||
		query->already_executed || !IsMVCCSnapshot(query->estate->es_snapshot))
		return "the statement writes or locks rows";
	if (query->planstate->instrument != NULL)
		return "the plan's steps are being measured, as by auto_explain";
	if (plan_has_row_security(query->plannedstmt))
		return "row security applies";
	return NULL;
}

static void
plan_visit_root(Takeover *plan, const QueryDesc *query)
{
	PlanState *root = query->planstate;
	Route route = {0};

	/* The columns that are not returned, such as a sort's keys, come last. */
	for (int i = 0; i < query->tupDesc->natts; i++)
	{
		TargetEntry *target = list_nth(root->plan->targetlist, i);

		route.columns = lappend(route.columns, makeVarFromTargetEntry(OUTER_VAR, target));
	}
	if (IsA(root, LimitState) && ((LimitState *) root)->limitOption == LIMIT_OPTION_COUNT)
	{
		plan->limit = (LimitState *) root;
		root = outerPlanState(root);
	}
	plan_visit(plan, root, &route);
}

static void
plan_stand_in_for_scan(const Leaf *leaf)
{
	PlanState *node = &leaf->node->ps;
	List *remaining = list_copy_tail(node->plan->qual, list_length(leaf->predicates));

	/* A subplan must not be set up twice, so with one the executor repeats the predicates. */
	if (leaf->predicates != NIL && !contain_subplans((Node *) remaining))
		node->qual = ExecInitQual(remaining, node);
	ExecSetExecProcNode(node, plan_run_scan);
}

/* Puts our functions in place of the nodes' own, and returns what last_scan will say. */
static const char *
plan_stand_in(Takeover *plan)
{
	bool any_drained = false;
	int last_id = 0;
	ListCell *cell;

	foreach (cell, plan->leaves)
		last_id = Max(last_id, ((Leaf *) lfirst(cell))->node->ps.plan->plan_node_id);
	plan->leaves_by_node_id = palloc((last_id + 1) * sizeof(Leaf *));
	foreach (cell, plan->leaves)
	{
		Leaf *leaf = lfirst(cell);

		plan->leaves_by_node_id[leaf->node->ps.plan->plan_node_id] = leaf;
		plan_stand_in_for_scan(leaf);
		any_drained |= leaf->route != NULL;
	}
	foreach (cell, plan->gathers)
		ExecSetExecProcNode(lfirst(cell), plan_run_without_workers);
	takeover = plan;

	if (plan->obstacle == NULL)
		return "page scan";
	if (any_drained)
		return "page scan of some tables";
	return plan->leaves != NIL ? "page filter" : "executor";
}

List *
afs_page_plan_install(QueryDesc *query, Batch *batch, bool runs_to_end)
{
	MemoryContext caller;
	Takeover *plan;
	List *scans = NIL;
	ListCell *cell;

	last_verdict = "executor";
	if ((last_obstacle = plan_find_general_obstacle(query, runs_to_end)) != NULL)
		return NIL;

	caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	plan = palloc(sizeof(Takeover));
	*plan = (Takeover){.batch = batch};
	plan_visit_root(plan, query);
	last_verdict = plan_stand_in(plan);
	last_obstacle = plan->obstacle;
	if (plan->limit == NULL && plan_only_copies(plan))
		foreach (cell, plan->leaves)
			scans = lappend(scans, ((Leaf *) lfirst(cell))->node);
	MemoryContextSwitchTo(caller);
	return scans;
}

const char *
afs_page_plan_explain(void)
{
	static char text[256];

	if (last_obstacle == NULL)
		return last_verdict;
	snprintf(text, sizeof(text), "%s: %s", last_verdict, last_obstacle);
	return text;
}
