/*
 * unlisted.c
 *    Keeps the column that numbers a table's rows out of statements that do not name it.
 *
 * COPY without a list of columns would want a value for it, and INSERT ... SELECT *
 * would bring the numbers of another table, by which new rows could lose to old ones.
 * Either way the rows go in the order of their numbers, and so get new ones in that order.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "storage/lockdefs.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "command/unlisted.h"

static ProcessUtility_hook_type next_utility_hook;
static post_parse_analyze_hook_type next_analyze_hook;

static bool
is_numbering(const char *name)
{
	return name != NULL && (strcmp(name, "_mv_order") == 0 || strcmp(name, "_mv_arrival") == 0);
}

/* NULL if the table has no such column. */
static CopyStmt *
copy_without_numbers(const CopyStmt *original)
{
	Relation rel =
		table_openrv(original->relation, original->is_from ? RowExclusiveLock : AccessShareLock);
	CopyStmt *copy = (CopyStmt *) copyObjectImpl(original);
	List *names = NIL;
	char *number = NULL;

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(rel), i);
		char *name = pstrdup(NameStr(column->attname));

		if (is_numbering(name))
			number = name;
		else if (!column->attisdropped && !column->attgenerated)
		{
			copy->attlist = lappend(copy->attlist, makeString(name));
			names = lappend(names, (char *) quote_identifier(name));
		}
	}
	if (number != NULL && !copy->is_from && rel->rd_rel->relkind == RELKIND_RELATION)
	{
		char *select = psprintf("SELECT %s FROM ONLY %s ORDER BY %s", sql_join(names, ", "),
								sql_relation_name(RelationGetRelid(rel)), number);

		copy->query = linitial_node(RawStmt, pg_parse_query(select))->stmt;
		copy->relation = NULL;
		copy->attlist = NIL;
	}
	table_close(rel, NoLock);
	return number != NULL ? copy : NULL;
}

static void
adjust_copy(PlannedStmt *plan, const char *text, bool read_only_tree, ProcessUtilityContext context,
			ParamListInfo params, QueryEnvironment *environment, DestReceiver *dest,
			QueryCompletion *completion)
{
	CopyStmt *copy = (CopyStmt *) plan->utilityStmt;

	/* Citus sends its intermediate results as if to a table, which does not exist. */
	if (IsA(copy, CopyStmt) && copy->relation != NULL && copy->attlist == NIL &&
		OidIsValid(RangeVarGetRelid(copy->relation, NoLock, true)) &&
		!(copy->is_from && XactReadOnly) && (copy = copy_without_numbers(copy)) != NULL)
	{
		plan = memcpy(palloc(sizeof(PlannedStmt)), plan, sizeof(PlannedStmt));
		plan->utilityStmt = (Node *) copy;
	}
	(next_utility_hook ? next_utility_hook : standard_ProcessUtility)(
		plan, text, read_only_tree, context, params, environment, dest, completion);
}

/* The columns that a star stands for all have its place in the text. */
static bool
comes_from_star(const Query *insert, const Var *value)
{
	const RangeTblEntry *source = IsA(value, Var) ? rt_fetch(value->varno, insert->rtable) : NULL;
	const Var *own;
	const Var *before;

	if (source == NULL || source->rtekind != RTE_SUBQUERY || value->varattno < 2)
		return false;
	own =
		(Var *) list_nth_node(TargetEntry, source->subquery->targetList, value->varattno - 1)->expr;
	before =
		(Var *) list_nth_node(TargetEntry, source->subquery->targetList, value->varattno - 2)->expr;
	return IsA(own, Var) && IsA(before, Var) && own->location == before->location;
}

/* The numbers become a key to sort by, and the column is left to its default. */
static void
adjust_insert(ParseState *state, Query *query, JumbleState *jumble)
{
	foreach_ptr (TargetEntry, entry,
				 query->commandType == CMD_INSERT && query->override == OVERRIDING_NOT_SET
					 ? query->targetList
					 : NIL)
	{
		if (!is_numbering(entry->resname) || !comes_from_star(query, (Var *) entry->expr))
			continue;
		entry->resjunk = true;
		query->sortClause = addTargetToSortList(state, entry, query->sortClause, query->targetList,
												&(SortBy){T_SortBy, .location = -1});
	}
	if (next_analyze_hook)
		next_analyze_hook(state, query, jumble);
}

/* A library that is loaded later would change a session's statements only from then on. */
void
unlisted_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		return;
	next_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = adjust_copy;
	next_analyze_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = adjust_insert;
}
