/*
 * row_key.c
 *    What a view's row is known by, when the columns that its scope reads have changed.
 *
 * Those columns are traced down the query to the tables that they come from.
 * A key of such a table identifies the row, if the query shows it.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/history.h"
#include "engine/engine.h"
#include "refreshable/refresh.h"
#include "refreshable/row_key.h"
#include "target/assign.h"
#include "target/layout.h"

/* How far the tracing has come.  Numbers are those of one query's or table's columns. */
typedef struct Trail
{
	List *levels;  /* the queries passed, innermost first */
	List *moving;  /* the numbers that the scope depends on */
	List *shown;   /* those that reach the target as they are */
	List *columns; /* and where in it */
	bool summed;   /* a row of the view stands for a set of these rows */
	bool shared;   /* we have entered a view or a WITH query, which we cannot add to */

	/* Where it ends. */
	List *key;
	bool shows_updates;
} Trail;

static List *trace_query(Trail trail, Query *query);

/* Those of `columns` that make up a unique index.  They stand for the table's `attnums`. */
static List *
unique_key(Relation table, List *attnums, List *columns)
{
	foreach_oid (indexid, RelationGetIndexList(table))
	{
		Relation index = index_open(indexid, AccessShareLock);
		Form_pg_index form = index->rd_index;
		bool usable = form->indisunique && form->indisvalid && !form->indisexclusion &&
					  RelationGetIndexPredicate(index) == NIL;
		List *key = NIL;

		for (int i = 0; usable && i < form->indnkeyatts; i++)
		{
			ListCell *attnum;
			ListCell *column;

			forboth (attnum, attnums, column, columns)
				if (lfirst_int(attnum) == form->indkey.values[i] && list_length(key) == i)
					key = lappend_int(key, lfirst_int(column));
			usable = list_length(key) > i;
		}
		index_close(index, NoLock);
		if (usable)
			return key;
	}
	return NIL;
}

static List *
end_at(Trail trail)
{
	return list_make1(memcpy(palloc(sizeof(Trail)), &trail, sizeof(Trail)));
}

/* At what is not stored, such as current_date or a series, and so cannot be updated. */
static List *
end_at_constant(void)
{
	return end_at((Trail){.summed = true});
}

/* Our views' storage hides where their rows come from. */
static List *
trace_view(Trail trail, Oid relid)
{
	Definition *def = definition_find(relid);
	Query *query = NULL;

	if (def != NULL && def->kind == KIND_REFRESHABLE && !history_is_replaced(def))
		return end_at_constant();
	if (def != NULL && def->kind != KIND_INCREMENTAL && definition_option(def, "positions") == NULL)
		query = definition_part_query(def, PART_QUERY);
	trail.shared = true;
	return trace_query(trail, query ? query : sql_view_query(relid));
}

/* A move between partitions is no UPDATE, and a grant on columns leaves out the system's. */
static bool
shows_updates(const RangeTblEntry *entry)
{
	return entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_RELATION &&
		   pg_class_aclcheck(entry->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

static List *
trace_relation(Trail trail, RangeTblEntry *entry)
{
	Relation rel = relation_open(entry->relid, AccessShareLock);
	List *attnums = NIL;
	ListCell *cell;

	/* A NULL identifies nothing.  A materialized view has no way to promise that it has none. */
	foreach (cell, trail.shown)
		attnums = lappend_int(attnums,
							  entry->relkind == RELKIND_MATVIEW ||
									  TupleDescAttr(rel->rd_att, lfirst_int(cell) - 1)->attnotnull
								  ? lfirst_int(cell)
								  : -1);

	/* An index does not span inheritance children. */
	if (entry->relkind != RELKIND_RELATION || !rel->rd_rel->relhassubclass)
		trail.key = unique_key(rel, attnums, trail.columns);
	relation_close(rel, NoLock);
	if (trail.key == NIL && (entry->relkind == RELKIND_VIEW || entry->relkind == RELKIND_MATVIEW))
		return trace_view(trail, entry->relid);

	trail.shows_updates = !trail.shared && shows_updates(entry);
	return end_at(trail);
}

static List *
trace_entry(Trail trail, int varno)
{
	RangeTblEntry *entry = rt_fetch(varno, linitial_node(Query, trail.levels)->rtable);

	if (entry->rtekind == RTE_RELATION)
		return trace_relation(trail, entry);
	if (entry->rtekind == RTE_SUBQUERY)
		return trace_query(trail, entry->subquery);
	if (entry->rtekind != RTE_CTE || entry->self_reference)
		return end_at_constant();

	trail.shared = true;
	trail.levels = list_copy_tail(trail.levels, (int) entry->ctelevelsup);
	foreach_node (CommonTableExpr, cte, linitial_node(Query, trail.levels)->cteList)
		if (strcmp(cte->ctename, entry->ctename) == 0)
			return trace_query(trail, (Query *) cte->ctequery);
	elog(ERROR, "could not find WITH query \"%s\"", entry->ctename);
}

static List *
trace_branches(Trail trail, Node *node)
{
	SetOperationStmt *operation = (SetOperationStmt *) node;

	if (IsA(node, RangeTblRef))
		return trace_entry(trail, ((RangeTblRef *) node)->rtindex);
	trail.summed |= !operation->all;
	return list_concat(trace_branches(trail, operation->larg),
					   trace_branches(trail, operation->rarg));
}

/* The same trail, in the columns of one of the query's range table entries. */
static Trail
step_down(Trail trail, Query *query, List *vars, int varno)
{
	Trail next = {trail.levels, .summed = trail.summed, .shared = trail.shared};
	ListCell *cell;
	ListCell *column;

	foreach_node (Var, var, vars)
		if (var->varno == varno)
			next.moving = lappend_int(next.moving, var->varattno);
	forboth (cell, trail.shown, column, trail.columns)
	{
		TargetEntry *entry = get_tle_by_resno(query->targetList, (AttrNumber) lfirst_int(cell));
		Var *var = entry ? (Var *) entry->expr : NULL;

		if (var != NULL && IsA(var, Var) && var->varno == varno && var->varlevelsup == 0 &&
			var->varattno > 0)
		{
			next.shown = lappend_int(next.shown, var->varattno);
			next.columns = lappend_int(next.columns, lfirst_int(column));
		}
	}
	return next;
}

static List *
distinct_key(Trail trail, Query *query)
{
	List *key = NIL;
	ListCell *cell;
	ListCell *column;

	forboth (cell, trail.shown, column, trail.columns)
	{
		TargetEntry *entry = get_tle_by_resno(query->targetList, (AttrNumber) lfirst_int(cell));

		if (entry != NULL && targetIsInSortList(entry, InvalidOid, query->distinctClause))
			key = lappend_int(key, lfirst_int(column));
	}
	return list_length(key) == list_length(query->distinctClause) ? key : NIL;
}

/* The ends of all the trails that lead on from the query's columns. */
static List *
trace_query(Trail trail, Query *query)
{
	List *ends = NIL;
	List *vars = NIL;
	Relids entries;
	ListCell *cell;

	compat_flatten_group_exprs(query);
	query->targetList = (List *) flatten_join_alias_vars(NULL, query, (Node *) query->targetList);
	trail.levels = lcons(query, list_copy(trail.levels));
	trail.summed |= query->hasAggs || query->groupClause != NIL || query->distinctClause != NIL ||
					query->hasWindowFuncs || query->limitCount != NULL;
	if (query->setOperations != NULL)
		return trace_branches(trail, query->setOperations);

	foreach (cell, query->targetList)
		if (list_member_int(trail.moving, lfirst_node(TargetEntry, cell)->resno) ||
			list_member_int(trail.moving, InvalidAttrNumber))
		{
			if (!contain_vars_of_level(lfirst(cell), 0))
				ends = end_at_constant();
			vars = list_concat(vars, pull_vars_of_level(lfirst(cell), 0));
		}
	if (ends == NIL && query->hasDistinctOn && (trail.key = distinct_key(trail, query)) != NIL)
		return end_at(trail);

	entries = pull_varnos(NULL, (Node *) vars);
	for (int varno = -1; (varno = bms_next_member(entries, varno)) >= 0;)
		ends = list_concat(ends, trace_entry(step_down(trail, query, vars, varno), varno));
	return ends;
}

/* A row with no key is known by all else that it takes from tables, and by having been updated. */
static RowKey *
look_alike(RowKey *key, Query *query, Trail start, const Trail *end)
{
	Query *level = linitial_node(Query, end->levels);
	Oid function = sql_own_function("was_updated", 2, (Oid[]){OIDOID, TIDOID});
	List *signs = NIL;
	ListCell *cell;
	ListCell *column;

	/* Until the extension is updated. */
	if (!OidIsValid(function))
		return NULL;
	forboth (cell, start.shown, column, start.columns)
		if (contain_vars_of_level(list_nth(query->targetList, lfirst_int(cell) - 1), 0))
			key->columns = lappend_int(key->columns, lfirst_int(column));

	/* An update of any table of a join can move the row, as by its foreign key. */
	foreach_ptr (RangeTblEntry, rte, level->rtable)
	{
		int varno = foreach_current_index(rte) + 1;
		Var *table = makeVar(varno, TableOidAttributeNumber, OIDOID, -1, InvalidOid, 0);
		Var *address = makeVar(varno, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0);

		if (shows_updates(rte))
			signs = lappend(signs, makeFuncExpr(function, BOOLOID, list_make2(table, address),
												InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
	}
	level->jointree->quals =
		make_and_qual(level->jointree->quals,
					  list_length(signs) > 1 ? (Node *) make_orclause(signs) : linitial(signs));
	key->updated = query;
	return key;
}

RowKey *
row_key_find(const Definition *def, Query *query, Relation target, Node *scope)
{
	RowKey *key = palloc0(sizeof(RowKey));
	Trail start = {0};
	List *ends;
	Trail *only;
	bool summed = true;

	foreach_node (Var, var, pull_vars_of_level(scope, 0))
		key->moving = lappend_int(key->moving, var->varattno);
	foreach_int (attnum, layout_target_columns(def, query))
		if (list_member_int(key->moving, attnum))
			start.moving = lappend_int(start.moving, foreach_current_index(attnum) + 1);
		else
		{
			start.shown = lappend_int(start.shown, foreach_current_index(attnum) + 1);
			start.columns = lappend_int(start.columns, attnum);
		}
	if (key->moving == NIL)
		return NULL;
	if ((key->columns = unique_key(target, start.columns, start.columns)) != NIL)
		return key;

	query = copyObject(query);
	ends = trace_query(start, query);
	only = list_length(ends) == 1 ? linitial(ends) : NULL;
	key->may_be_null =
		only != NULL && only->key != NIL && linitial_node(Query, only->levels)->hasDistinctOn;
	if (only != NULL && (key->columns = only->key) != NIL)
		return key;
	foreach_ptr (Trail, end, ends)
		summed &= end->summed;
	if (summed)
		return NULL;

	/* The evidence takes another run of the query, which must give the same rows. */
	if (only == NULL || !only->shows_updates || contain_volatile_functions((Node *) query))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("view \"%s\" needs a key for this scope", def->name),
			errdetail("A row that moved into the scope would be shown twice, and one that moved "
					  "out would be lost."),
			errhint("Select a unique key of the source, or give the target a unique index; "
					"neither may include the scope's columns.  If rows never move, group by all "
					"columns."));
	return look_alike(key, query, start, only);
}

void
row_key_prepare(const Definition *def, Query *query, Node *scope)
{
	Relation target = relation_open(def->target, NoLock);
	RowKey *key = row_key_find(def, query, target, scope);
	char *column;

	relation_close(target, NoLock);
	if (key == NULL || key->updated != NULL)
		return;
	if (!key->may_be_null &&
		sql_run("SELECT FROM %s AS t WHERE NOT ROW(%s) IS NOT NULL AND (%s) IS NOT TRUE LIMIT 1",
				sql_relation_name(def->target), target_column_list(def->target, key->columns),
				sql_expression_text(scope, def->target, "t")) > 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("rows of view \"%s\" outside its scope would lack their key", def->name),
			errdetail("One that moved into the scope would be shown twice."),
			errhint("Clear the scope in the same call, which recomputes all rows, and then set it "
					"again.  To keep rows that the source has lost, create another view."));
	if (!object_ownercheck(RelationRelationId, def->target, GetUserId()))
		return;
	column = target_column_list(def->target, list_make1_int(linitial_int(key->columns)));
	if (!engine_has_index(def->target,
						  list_make1(sql_parse_expression(column, def->target, InvalidOid, "key"))))
		sql_run("CREATE INDEX ON %s (%s)", sql_relation_name(def->target), column);
}
