/*
 * lift.c
 *    Turning what a query needs of its driving table into keys.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/keys.h"
#include "base/sql.h"
#include "split/splitter.h"
#include "split/template.h"

typedef struct Lifting
{
	Splitter *splitter;
	Index depth;
	bool columns_only; /* what is here may not be evaluated for every row */
	List *group_exprs; /* as they are written at this depth */
} Lifting;

static bool
needs_final_step(Node *node, void *totals)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return (int) ((Var *) node)->varno != *(int *) totals || ((Var *) node)->varlevelsup > 0;
	if (IsA(node, SubLink) || IsA(node, Param) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
		IsA(node, GroupingFunc))
		return true;
	return expression_tree_walker(node, needs_final_step, totals);
}

bool
lift_is_storable(const Splitter *splitter, Node *expr)
{
	return !needs_final_step(expr, &splitter->split->totals) && !expression_returns_set(expr);
}

Node *
lift_to_block(const Splitter *splitter, Node *expr)
{
	expr = copyObject(expr);
	ChangeVarNodes(expr, splitter->split->totals, 1, 0);
	foreach_node (Var, var, pull_vars_of_level(expr, 0))
		if (var->varattno <= 0)
			split_refuse("a system column or a whole row of its driving table",
						 "These change without a trigger firing.", "Name ordinary columns.");
	return expr;
}

void
lift_require_keys(const Splitter *splitter, Node *block_expr)
{
	foreach_node (Var, var, splitter->upstream ? pull_vars_of_level(block_expr, 0) : NIL)
	{
		StoredColumn *column = list_nth(splitter->upstream, var->varattno - 1);

		if (column->kind != STORED_KEY)
			split_refuse(
				"another live view's aggregates except to roll them up",
				"Rolling up is sum of a sum or count, min of min, max of max, or a Merge form of a state.",
				"For an average, keep a sum and a count in that view; for a distinct count, uniqState.  " HINT_REFRESHABLE);
	}
}

Node *
lift_column(const Splitter *splitter, const StoredColumn *column)
{
	foreach_ptr (StoredColumn, stored, list_concat_copy(splitter->keys, splitter->measures))
		if (stored == column)
			return (Node *) makeVar(splitter->split->totals, foreach_current_index(stored) + 1,
									exprType(column->expr), exprTypmod(column->expr),
									exprCollation(column->expr), 0);
	elog(ERROR, "column is not stored");
}

static Node *
store_key(Splitter *splitter, Node *block_expr)
{
	StoredColumn *key;

	foreach_ptr (StoredColumn, column, splitter->keys)
		if (equal(column->expr, block_expr))
			return lift_column(splitter, column);

	if (list_length(splitter->keys) == INDEX_MAX_KEYS)
		split_refuse(psprintf("more than %d keys", INDEX_MAX_KEYS),
					 "Each value of the driving table that is used outside an aggregate is a key.",
					 HINT_REFRESHABLE);
	key = palloc(sizeof(StoredColumn));
	*key = (StoredColumn){STORED_KEY, list_length(splitter->keys) + 1, block_expr};
	splitter->keys = lappend(splitter->keys, key);
	return lift_column(splitter, key);
}

static bool
is_sortable(Oid type)
{
	return OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr);
}

static Node *
as_text(Node *expr)
{
	return template_expand("$1 COLLATE \"C\"", list_make1(template_cast(expr, TEXTOID, -1)), NULL);
}

/* An inbox has rows of NULLs, which a restore must be able to load. */
static bool
rejects_null(Oid type)
{
	return get_typtype(type) == TYPTYPE_DOMAIN && DomainHasConstraints(type);
}

/* An element of no array is the one NULL that is not checked. */
Node *
lift_to_domain(Node *stored, Oid domain)
{
	return template_expand(psprintf("CASE WHEN num_nulls($1) = 0 THEN $2 ELSE (NULL::%s[])[1] END",
									sql_type_name(domain, -1)),
						   list_make2(stored, template_cast(stored, domain, -1)), NULL);
}

Node *
lift_group_key(Splitter *splitter, Node *expr)
{
	Node *key = lift_to_block(splitter, expr);
	Oid type = exprType(key);
	int32 typmod = exprTypmod(key);

	lift_require_keys(splitter, key);
	if (get_typtype(type) == TYPTYPE_PSEUDO)
		split_refuse(psprintf("a key of type %s", format_type_be(type)), NULL,
					 "Group by its fields instead.");
	if (!is_sortable(type))
		key = as_text(key);
	else if (rejects_null(type))
	{
		int32 base_typmod = -1;
		Oid base = getBaseTypeAndTypmod(type, &base_typmod);

		key = template_cast(key, base, base_typmod);
		if (splitter->is_joined)
			return lift_to_domain(store_key(splitter, key), type);
	}
	return template_cast(store_key(splitter, key), type, typmod);
}

/* 1.0 and 1.00 are one group, but not one value: their text is a further key. */
static Node *
lift_value(Splitter *splitter, Node *expr)
{
	Node *value = lift_group_key(splitter, expr);
	Oid type = exprType(expr);
	bool fixed_form = (type == NUMERICOID || type == BPCHAROID) && exprTypmod(expr) != -1;

	if (type == BPCHAROID && !fixed_form)
		store_key(splitter, template_expand("octet_length($1)",
											list_make1(lift_to_block(splitter, expr)), NULL));
	else if (is_sortable(type) && !fixed_form &&
			 !key_equality_is_identity(type, exprCollation(expr)))
		store_key(splitter, as_text(lift_to_block(splitter, expr)));
	return value;
}

bool
lift_has_collate_clause(Node *node, void *context)
{
	return node != NULL && (IsA(node, CollateExpr) ||
							expression_tree_walker(node, lift_has_collate_clause, context));
}

/* Computing it before it is stored makes fewer groups, or at least no more. */
static bool
is_worth_storing(Node *node)
{
	switch (nodeTag(node))
	{
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CoalesceExpr:
		case T_CoerceViaIO:
		case T_DistinctExpr:
		case T_FieldSelect:
		case T_FuncExpr:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_ScalarArrayOpExpr:
		case T_SubscriptingRef:
			/* A column's collation would not prevail over another's, as COLLATE does. */
			return contain_var_clause(node) && get_typtype(exprType(node)) != TYPTYPE_PSEUDO &&
				   !(OidIsValid(exprCollation(node)) && lift_has_collate_clause(node, NULL));
		default:
			return false;
	}
}

static Node *
shifted(Node *expr, int levels)
{
	expr = copyObject(expr);
	IncrementVarSublevelsUp(expr, levels, 0);
	return expr;
}

static Node *
lift_node(Node *node, void *context)
{
	Lifting inner = *(Lifting *) context;
	Splitter *splitter = inner.splitter;
	bool is_group;

	if (node == NULL)
		return NULL;
	is_group = list_member(inner.group_exprs, node);
	if (is_group || (IsA(node, Var) && (int) ((Var *) node)->varno == splitter->split->totals &&
					 ((Var *) node)->varlevelsup == inner.depth))
	{
		node = shifted(node, -(int) inner.depth);
		return shifted((is_group ? lift_group_key : lift_value)(splitter, node), inner.depth);
	}
	if (IsA(node, Aggref) && inner.depth > 0 && ((Aggref *) node)->agglevelsup == inner.depth)
		split_refuse("its own aggregates inside a subquery", NULL, HINT_GROUP_IN_SUBQUERY);
	if (!inner.columns_only && is_worth_storing(node) && lift_is_storable(splitter, node))
		return lift_value(splitter, node);

	inner.columns_only |= IsA(node, Query) || IsA(node, CaseExpr) || IsA(node, CoalesceExpr) ||
						  IsA(node, RangeTblFunction) || is_orclause(node) ||
						  (IsA(node, Aggref) && ((Aggref *) node)->aggfilter != NULL);
	if (!IsA(node, Query))
		return expression_tree_mutator(node, lift_node, &inner);
	inner.depth++;
	inner.group_exprs = (List *) shifted((Node *) inner.group_exprs, 1);
	return (Node *) query_tree_mutator((Query *) node, lift_node, &inner, QTW_IGNORE_JOINALIASES);
}

Node *
lift(Splitter *splitter, Node *node)
{
	return lift_grouped(splitter, node, NIL);
}

Node *
lift_grouped(Splitter *splitter, Node *node, List *group_exprs)
{
	Lifting lifting = {splitter, 0, false, NIL};

	foreach_ptr (Node, expr, group_exprs)
		if (lift_is_storable(splitter, expr) && contain_var_clause(expr))
			lifting.group_exprs = lappend(lifting.group_exprs, expr);
	return lift_node(node, &lifting);
}
