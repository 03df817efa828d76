/*
 * rules.c
 *    An engine's rules as SQL text, for reading and for merging.
 *
 * Every choice among rows goes by their values, never by their order, so the
 * answer does not depend on which rows have been merged already.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/constraints.h"
#include "engine/engine.h"
#include "overlay/overlay.h"

static const char *
column_name(const Engine *engine, AttrNumber attnum)
{
	return quote_identifier(NameStr(TupleDescAttr(engine->desc, attnum - 1)->attname));
}

/* Inheritance children have columns of their own, which a merge would lose. */
char *
engine_table_sql(const Engine *engine)
{
	return psprintf("%s%s", engine->partitioned ? "" : "ONLY ", sql_relation_name(engine->relid));
}

/* NULL for InvalidAttrNumber. */
char *
engine_column_sql(const Engine *engine, AttrNumber attnum)
{
	return attnum == InvalidAttrNumber ? NULL : psprintf("t.%s", column_name(engine, attnum));
}

char *
engine_expressions_sql(const Engine *engine, List *exprs)
{
	return sql_expression_text((Node *) exprs, engine->relid, "t");
}

/* The aggregate that merges a column, or NULL if none does. */
char *
engine_combined_sql(const Engine *engine, AttrNumber attnum)
{
	const EngineColumn *column = &engine->columns[attnum - 1];

	/* All that a rule can tell of a state is the order in which to merge it. */
	if (column->role == ROLE_STATE && !(column->expr && ((Aggref *) column->expr)->aggorder))
		return psprintf("matview_ch.merge_states(%s)", engine_column_sql(engine, attnum));
	if (column->role != ROLE_SUMMED && column->role != ROLE_COMBINED && column->role != ROLE_STATE)
		return NULL;
	if (column->expr != NULL)
		return sql_expression_text(column->expr, engine->relid, "t");
	return psprintf("pg_catalog.sum(%s)", engine_column_sql(engine, attnum));
}

/*
 * A condition on a group or a lone row: does it outlast a merge?  NULL counts as zero, and
 * under nullable_sum() nothing else does.
 */
char *
engine_nonzero_sql(const Engine *engine, bool of_group)
{
	List *tests = NIL;

	if (!engine->drops_zero_rows)
		return "true";
	for (int attnum = 1; attnum <= engine->desc->natts; attnum++)
	{
		const Aggref *rule = (Aggref *) engine->columns[attnum - 1].expr;

		if (engine->columns[attnum - 1].role == ROLE_SUMMED)
			tests = lappend(tests,
							psprintf(rule && engine_rule_is(rule, EXTENSION_SCHEMA, "nullable_sum")
										 ? "%s IS NOT NULL"
										 : "%s OPERATOR(pg_catalog.<>) '0'",
									 of_group ? engine_combined_sql(engine, attnum)
											  : engine_column_sql(engine, attnum)));
	}
	return psprintf("(%s) IS TRUE", sql_join(tests, " OR "));
}

/* The kept columns as one value, or NULL if there are none. */
static char *
kept_row(const Engine *engine)
{
	List *columns = NIL;

	for (int attnum = 1; attnum <= engine->desc->natts; attnum++)
		if (engine->columns[attnum - 1].role == ROLE_KEPT)
			columns = lappend(columns, engine_column_sql(engine, attnum));
	return columns == NIL ? NULL : psprintf("ROW(%s)", sql_join(columns, ", "));
}

/* An ORDER BY list that puts a key's surviving row first; NIL if any row will do. */
List *
engine_survivor_order(const Engine *engine)
{
	List *order = NIL;

	if (engine_traits[engine->kind].merge != MERGES_WINNER)
	{
		char *row = kept_row(engine);

		return row ? list_make1(psprintf("%s USING OPERATOR(pg_catalog.*<)", row)) : NIL;
	}
	if (engine->version != InvalidAttrNumber)
		order = lappend(order,
						psprintf("%s DESC NULLS LAST", engine_column_sql(engine, engine->version)));
	if (engine->arrival != InvalidAttrNumber)
		order = lappend(order, psprintf("%s DESC", engine_column_sql(engine, engine->arrival)));
	return order;
}

/* The expressions that rows which merge have in common. */
static List *
group_of(const Engine *engine, bool by_partition)
{
	List *group = NIL;

	if (engine->keys != NIL)
		group = lappend(group, engine_expressions_sql(engine, engine->keys));
	return by_partition ? lappend(group, "t.tableoid") : group;
}

static char *
group_by(List *group)
{
	return psprintf("GROUP BY %s", group == NIL ? "()" : sql_join(group, ", "));
}

static char *
select_inbox_row(const Engine *engine, const char *error, const char *from)
{
	List *columns = NIL;

	foreach_ptr (Node, key, engine->keys)
		columns =
			lappend(columns, psprintf("%s AS key%d", sql_expression_text(key, engine->relid, "t"),
									  foreach_current_index(key) + 1));
	columns = lappend(columns, psprintf("(%s)::pg_catalog.text AS error", error));
	return psprintf("SELECT %s FROM %s AS t", sql_join(columns, ", "), from);
}

/* A NULL that moves the sequence past any row that brought its own number, so later ones win. */
static char *
catch_up_sql(const Engine *engine, bool grouped)
{
	char *number = engine_column_sql(engine, engine->arrival);
	char *sequence;

	if (number == NULL)
		return "NULL";
	sequence = quote_literal_cstr(TextDatumGetCString(DirectFunctionCall2(
		pg_get_serial_sequence, CStringGetTextDatum(sql_relation_name(engine->relid)),
		CStringGetTextDatum(get_attname(engine->relid, engine->arrival, false)))));
	if (grouped)
		number = psprintf("pg_catalog.max(%s)", number);
	return psprintf("matview_ch.catch_up(%s, %s)", sequence, number);
}

/* What an inserted block adds to the inbox: its keys, each once if they can be hashed. */
char *
engine_block_sql(const Engine *engine)
{
	bool hashable = engine->keys != NIL;

	foreach_ptr (Node, key, engine->keys)
		hashable &= OidIsValid(lookup_type_cache(exprType(key), TYPECACHE_HASH_PROC)->hash_proc);
	return psprintf(
		"%s %s",
		select_inbox_row(engine, catch_up_sql(engine, hashable), sql_relation_name(engine->relid)),
		hashable ? group_by(group_of(engine, false)) : "");
}

/* Inbox rows for all of the table's keys that a merge would change. */
char *
engine_unmerged_sql(const Engine *engine)
{
	return psprintf("%s %s HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) "
					"CASE WHEN %s THEN 1 ELSE 0 END",
					select_inbox_row(engine, "NULL", engine_table_sql(engine)),
					group_by(group_of(engine, engine->partitioned)),
					engine->changes_lone_rows ? "false" : engine_nonzero_sql(engine, true));
}

char *
engine_as_column_sql(Form_pg_attribute attribute, const char *sql)
{
	Oid collation = attribute->attcollation;

	return psprintf("CAST(%s AS %s)%s%s AS %s", sql,
					sql_type_name(attribute->atttypid, attribute->atttypmod),
					OidIsValid(collation) ? " COLLATE " : "",
					OidIsValid(collation) ? generate_collation_name(collation) : "",
					quote_identifier(NameStr(attribute->attname)));
}

static char *
as_column(const Engine *engine, AttrNumber attnum, const char *sql)
{
	return engine_as_column_sql(TupleDescAttr(engine->desc, attnum - 1), sql);
}

/* All of the table's columns; with `generate`, the generated ones are computed. */
static char *
column_list(const Engine *engine, bool generate)
{
	List *columns = NIL;

	for (int attnum = 1; attnum <= engine->desc->natts; attnum++)
	{
		const EngineColumn *column = &engine->columns[attnum - 1];

		if (column->role == ROLE_GENERATED && generate)
			columns =
				lappend(columns, as_column(engine, attnum,
										   sql_expression_text(column->expr, engine->relid, "t")));
		else if (column->role != ROLE_DROPPED)
			columns = lappend(columns, engine_column_sql(engine, attnum));
	}
	return sql_join(columns, ", ");
}

/* The kept columns share one aggregate, so that they all come from the same row. */
static char *
select_combined(const Engine *engine, const char *from, List *group)
{
	char *kept = kept_row(engine);
	List *columns = NIL;
	int field = 0;

	for (int attnum = 1; attnum <= engine->desc->natts; attnum++)
	{
		ColumnRole role = engine->columns[attnum - 1].role;
		char *value = engine_combined_sql(engine, attnum);

		if (role == ROLE_KEY)
			columns = lappend(columns, engine_column_sql(engine, attnum));
		else if (role == ROLE_KEPT)
			value = psprintf(
				"matview_ch.row_field(matview_ch.least_row(%s), %d, NULL::%s)", kept, ++field,
				sql_type_name(getBaseType(TupleDescAttr(engine->desc, attnum - 1)->atttypid), -1));
		if (value != NULL)
			columns = lappend(columns, as_column(engine, attnum, value));
	}
	return psprintf("SELECT %s FROM %s AS t %s HAVING %s%s", sql_join(columns, ", "), from,
					group_by(group), engine_nonzero_sql(engine, true),
					group == NIL ? " AND pg_catalog.count(*) OPERATOR(pg_catalog.>) 0" : "");
}

static char *
select_winners(const Engine *engine, const char *from, List *group)
{
	char *columns = column_list(engine, false);
	char *order = sql_join(engine_survivor_order(engine), ", ");
	char *keys = sql_join(group, ", ");

	if (group == NIL)
		return psprintf("SELECT %s FROM %s AS t ORDER BY %s LIMIT 1", columns, from, order);
	return psprintf("SELECT DISTINCT ON (%s) %s FROM %s AS t ORDER BY %s, %s", keys, columns, from,
					keys, order);
}

static char *
is_not_deleted(const Engine *engine)
{
	char *column = engine_column_sql(engine, engine->is_deleted);

	if (column == NULL)
		return "true";
	if (getBaseType(TupleDescAttr(engine->desc, engine->is_deleted - 1)->atttypid) == BOOLOID)
		return psprintf("%s IS NOT TRUE", column);
	return psprintf("(%s OPERATOR(pg_catalog.<>) 0) IS NOT TRUE", column);
}

static bool
is_parallel_safe_to_merge(const Engine *engine)
{
	Query query = {T_Query, .commandType = CMD_SELECT};
	List *exprs = list_copy(engine->keys);

	for (int i = 0; i < engine->desc->natts; i++)
		exprs = lappend(exprs, engine->columns[i].expr);
	query.havingQual = (Node *) exprs;
	return max_parallel_hazard(&query) == PROPARALLEL_SAFE;
}

static char *
select_overlaid(const Engine *engine)
{
	return psprintf("SELECT %s FROM %s AS t WHERE %s%s%s%s%s%s", column_list(engine, false),
					engine_table_sql(engine),
					overlay_sql(&engine_provider, "t",
								engine->keys ? engine_expressions_sql(engine, engine->keys) : ""),
					engine->is_deleted ? " AND " : "",
					engine->is_deleted ? is_not_deleted(engine) : "",
					engine->expired ? " AND NOT " : "",
					engine->expired ? sql_expression_text(engine->expired, engine->relid, "t") : "",
					is_parallel_safe_to_merge(engine) ? "" : " AND matview_ch.without_workers()");
}

/*
 * The planner takes a CHECK to hold for all that a scan returns, and a merged value may
 * break one.
 */
static bool
may_break_check(const Engine *engine)
{
	ListCell *name;

	if (engine_traits[engine->kind].merge != MERGES_COLUMNS)
		return false;
	foreach_oid (table, find_all_inheritors(engine->relid, AccessShareLock, NULL))
		foreach (name, constraints_checked_columns(table))
			if (engine->columns[get_attnum(engine->relid, strVal(lfirst(name))) - 1].role >
				ROLE_KEPT)
				return true;
	return false;
}

/* Key columns pass through bare, which lets the planner push filters on them down to the scan. */
char *
engine_final_sql(const Engine *engine, const char *rows)
{
	char *from = rows ? psprintf("(%s)", rows) : engine_table_sql(engine);

	/* Each partition's total adds to the others', but its winner may have lost to theirs. */
	List *group = group_of(engine, engine->partitioned && rows == NULL &&
									   engine_traits[engine->kind].merge != MERGES_WINNER);
	char *select;

	if (rows == NULL && engine_can_combine(engine) && !may_break_check(engine))
		return select_overlaid(engine);
	if (engine_traits[engine->kind].merge == MERGES_WINNER)
		from = psprintf("(%s)", select_winners(engine, from, group));
	else if (engine_merges(engine))
		from = psprintf("(%s)", select_combined(engine, from, group));
	select = psprintf("SELECT %s FROM %s AS t WHERE %s", column_list(engine, true), from,
					  is_not_deleted(engine));
	if (engine->expired == NULL)
		return select;
	return psprintf("SELECT * FROM (%s) AS t WHERE NOT %s", select,
					sql_expression_text(engine->expired, engine->relid, "t"));
}
