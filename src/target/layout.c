/*
 * layout.c
 *    Which column of the target is behind each column of a view and of its query.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "target/assign.h"
#include "target/layout.h"

/* As in ClickHouse, a view on a user's table has the query's columns, order and types. */
static char *
query_columns(Query *query, Relation target, List *attnums)
{
	StringInfoData list;
	ListCell *column;
	ListCell *attnum;

	initStringInfo(&list);
	forboth (column, query->targetList, attnum, attnums)
	{
		Form_pg_attribute attribute = TupleDescAttr(target->rd_att, lfirst_int(attnum) - 1);
		const char *name = quote_identifier(NameStr(attribute->attname));
		Oid type = exprType((Node *) lfirst_node(TargetEntry, column)->expr);

		appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "", name);
		if (type != attribute->atttypid &&
			can_coerce_type(1, &attribute->atttypid, &type, COERCION_EXPLICIT))
			appendStringInfo(&list, "::%s AS %s", sql_type_name(type, -1), name);
	}
	return list.data;
}

/* A view with a table of its own has that table's columns, less the tie-breaker of an engine. */
static char *
table_columns(Definition *def, Relation target, List *attnums, bool query_first)
{
	List *shown = NIL;
	StringInfoData positions;
	bool in_order = true;

	for (int i = 0; i < target->rd_att->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(target->rd_att, i);

		if (!attribute->attisdropped &&
			(!attribute->attidentity || list_member_int(attnums, i + 1)))
			shown = lappend_int(shown, i + 1);
	}

	if (query_first)
		shown = list_union_int(attnums, shown);
	initStringInfo(&positions);
	foreach_int (attnum, attnums)
	{
		int position = 0;

		foreach_int (column, shown)
			if (column == attnum)
				position = foreach_current_index(column) + 1;
		in_order &= position == foreach_current_index(attnum) + 1;
		appendStringInfo(&positions, "%s%d", positions.len > 0 ? "," : "", position);
	}
	definition_set_option(def, POSITIONS_OPTION, in_order ? NULL : positions.data);
	return target_column_list(RelationGetRelid(target), shown);
}

char *
layout_design(Definition *def, Query *query, Relation target, bool query_first)
{
	List *attnums = target_match(query, target);

	if (attnums == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("query of view \"%s\" has no columns", def->name),
				errhint("Select at least one."));
	return psprintf("SELECT %s FROM %s",
					def->target == definition_part(def, PART_ROWS)
						? table_columns(def, target, attnums, query_first)
						: query_columns(query, target, attnums),
					sql_relation_name(def->target));
}

static void
report_damage(const Definition *def)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("view \"%s\" no longer shows the columns of its target", def->name),
			errdetail("It may have been changed with CREATE OR REPLACE VIEW."),
			errhint("Give it its query again with alter_view()."));
}

List *
layout_view_columns(const Definition *def)
{
	Query *query = expression_unfiltered_query(def);

	if (list_length(query->rtable) != 1 ||
		linitial_node(RangeTblEntry, query->rtable)->relid != def->target)
		report_damage(def);
	return query->targetList;
}

List *
layout_positions(const Definition *def, Query *query)
{
	const char *option = definition_option(def, POSITIONS_OPTION);
	int count = count_nonjunk_tlist_entries(query->targetList);
	List *numbers = NIL;
	List *positions = NIL;

	if (option != NULL &&
		(!SplitIdentifierString(pstrdup(option), ',', &numbers) || list_length(numbers) != count))
		report_damage(def);
	for (int i = 0; i < count; i++)
		positions = lappend_int(positions, option ? pg_strtoint32(list_nth(numbers, i)) : i + 1);
	return positions;
}

/* The target's column that the view shows at that position, counting from 1. */
static Var *
column_behind(const Definition *def, List *columns, int position)
{
	List *vars = NIL;

	if (position >= 1 && position <= list_length(columns))
		vars = pull_vars_of_level(list_nth(columns, position - 1), 0);
	if (list_length(vars) != 1 || !IsA(linitial(vars), Var) ||
		linitial_node(Var, vars)->varattno <= 0)
		report_damage(def);
	return linitial(vars);
}

List *
layout_target_columns(const Definition *def, Query *query)
{
	List *columns = layout_view_columns(def);
	List *attnums = NIL;

	foreach_int (attnum, layout_positions(def, query))
		attnums = lappend_int(attnums, column_behind(def, columns, attnum)->varattno);
	return attnums;
}

Query *
layout_row_query(const Definition *def, Query *query, Relation target)
{
	return target_row_query(query, target, layout_target_columns(def, query));
}

void
layout_comparable(const Definition *def, Query *query, char **expected, char **actual)
{
	List *columns = layout_view_columns(def);
	StringInfoData names;
	StringInfoData casts;
	StringInfoData shown;

	initStringInfo(&names);
	initStringInfo(&casts);
	initStringInfo(&shown);
	foreach_int (attnum, layout_positions(def, query))
	{
		Var *stored = column_behind(def, columns, attnum);
		Node *expr = (Node *) list_nth_node(TargetEntry, columns, attnum - 1)->expr;
		const char *name = quote_identifier(get_attname(def->relid, attnum, false));
		const char *comma = names.len > 0 ? ", " : "";

		appendStringInfo(&names, "%s%s", comma, name);
		appendStringInfo(&casts, "%s%s::%s::%s AS %s", comma, name,
						 sql_type_name(stored->vartype, stored->vartypmod),
						 sql_type_name(exprType(expr), exprTypmod(expr)), name);
		appendStringInfo(&shown, "%s%s AS %s", comma, sql_expression_text(expr, def->target, NULL),
						 name);
	}
	*expected = psprintf("SELECT %s FROM (%s) AS result (%s)", casts.data, sql_query_text(query),
						 names.data);
	*actual = psprintf("SELECT %s FROM %s", shown.data, sql_relation_name(def->target));
}

List *
layout_written_columns(Relation target)
{
	List *attnums = NIL;

	for (int i = 0; i < target->rd_att->natts; i++)
		if (layout_is_written(TupleDescAttr(target->rd_att, i)))
			attnums = lappend_int(attnums, i + 1);
	return attnums;
}
