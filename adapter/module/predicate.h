/*
 * Recognises the conditions that the page scan can test by itself.
 */
#ifndef AFS_PREDICATE_H
#define AFS_PREDICATE_H

#include "access/stratnum.h"
#include "nodes/primnodes.h"

/* How a column's values are compared. */
typedef enum Comparison
{
	COMPARE_NOTHING, /* only whether they are NULL */
	COMPARE_INTEGERS,
	COMPARE_FLOAT4,
	COMPARE_FLOAT8,
	COMPARE_BY_FUNCTION,
} Comparison;

/* "column OPERATOR operand", "column [NOT] IN operand", or a test of the column alone. */
typedef struct Predicate
{
	AttrNumber attribute;
	Comparison comparison;
	bool null_passes;

	/* A value passes if it stands so to the operand, or if it does not and this is negated. */
	StrategyNumber strategy;
	bool negated;

	Expr *operand;    /* has the same value for every row; NULL for COMPARE_NOTHING */
	Oid operand_type; /* or its elements' type */
	bool operand_is_list;

	/* For COMPARE_BY_FUNCTION, the operator's own, with the negation in it. */
	Oid function;
	Oid collation;
	bool column_is_right;
} Predicate;

/* Returns the number of the column that the expression is, or 0 for anything but a user column. */
extern AttrNumber afs_bare_column(const Expr *expression);

/*
 * Returns a Predicate for each of a scan's leading conditions, up to the first that is none. To
 * test a later one early would hide the errors that the executor meets in those before it.
 */
extern List *afs_leading_predicates(List *conditions);

#endif
