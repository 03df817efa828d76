/*
 * order.c
 *    The indexes that a live view makes for itself, such as that for its ORDER BY ... LIMIT.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "commands/comment.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "definition/expression.h"
#include "live/live.h"
#include "split/published.h"
#include "split/stored.h"
#include "view/index.h"

static List *
indexes_of(Oid table)
{
	Relation rel = table_open(table, AccessShareLock);
	List *indexes = RelationGetIndexList(rel);

	table_close(rel, NoLock);
	return indexes;
}

static void
run_command(void *command)
{
	sql_run("%s", (char *) command);
}

/* Nobody has asked for it, so a value that it cannot take must not fail the command. */
void
live_create_own_index(const Definition *def, Part part, const char *columns)
{
	Oid table = definition_part(def, part);
	List *before = indexes_of(table);
	ErrorData *error = subtransaction_try(
		run_command, psprintf("CREATE INDEX ON %s (%s)", sql_relation_name(table), columns));

	if (error == NULL)
		CreateComments(linitial_oid(list_difference_oid(indexes_of(table), before)),
					   RelationRelationId, 0, OWN_INDEX_COMMENT);
	else if (error->sqlerrcode != ERRCODE_PROGRAM_LIMIT_EXCEEDED &&
			 ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION &&
			 ERRCODE_TO_CATEGORY(error->sqlerrcode) !=
				 ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
		ReThrowError(error);
	CommandCounterIncrement();
}

void
live_drop_own_indexes(const Definition *def)
{
	Oid slices = definition_part(def, PART_SLICES);

	foreach_oid (indexid, list_concat(indexes_of(definition_part(def, PART_ROWS)),
									  OidIsValid(slices) ? indexes_of(slices) : NIL))
		if (index_is_own(indexid))
			performDeletion(&(ObjectAddress){RelationRelationId, indexid}, DROP_RESTRICT,
							PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

static bool
is_beyond_index(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varno != 1;
	return IsA(node, SubLink) || expression_tree_walker(node, is_beyond_index, context);
}

/* NULL if no index could give the order, or the one on the keys does. */
static char *
order_of(const Definition *def)
{
	Query *final = expression_unfiltered_query(def);
	Oid rows = definition_part(def, PART_ROWS);
	bool is_by_keys = !definition_is_sliced(def) || OidIsValid(definition_part(def, PART_SLICES));
	List *columns = NIL;
	bool descends = false;

	if (final->limitCount == NULL || final->hasAggs || final->groupClause ||
		final->distinctClause || final->hasWindowFuncs || final->hasTargetSRFs ||
		published_final_step_is(def, FINAL_STEP_NESTED) || list_length(final->rtable) > 1)
		return NULL;
	foreach_ptr (SortGroupClause, clause, final->sortClause)
	{
		Node *expr = get_sortgroupclause_expr(clause, final->targetList);
		TypeCacheEntry *type =
			lookup_type_cache(exprType(expr), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
		bool is_reversed = clause->sortop == type->gt_opr;

		if ((!is_reversed && clause->sortop != type->lt_opr) || is_beyond_index(expr, NULL) ||
			contain_mutable_functions(expr))
			break;
		expr = published_by_name(def, final, expr);
		descends = columns ? descends : is_reversed;
		is_by_keys &= IsA(expr, Var) &&
					  ((Var *) expr)->varattno == foreach_current_index(clause) + 1 &&
					  stored_is_key(rows, ((Var *) expr)->varattno) && is_reversed == descends &&
					  clause->nulls_first == descends;
		columns =
			lappend(columns,
					psprintf("(%s) %s NULLS %s", sql_expression_text(expr, rows, NULL),
							 is_reversed ? "DESC" : "ASC", clause->nulls_first ? "FIRST" : "LAST"));
	}
	return columns == NIL || is_by_keys ? NULL
										: sql_join(list_truncate(columns, INDEX_MAX_KEYS), ", ");
}

void
live_index_order(const Definition *def)
{
	char *columns = order_of(def);

	if (columns != NULL)
		live_create_own_index(def, PART_ROWS, columns);
}
