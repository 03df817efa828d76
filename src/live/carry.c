/*
 * carry.c
 *    Carrying a live view's history over to a new query.
 *
 * An old stored column becomes the new one that has the same meaning: the text
 * of its expression.  Text, because the source may have been altered or
 * replaced while the view was detached.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_utilcmd.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "inbox/sign.h"
#include "live/live.h"
#include "split/stored.h"
#include "totals/jobs.h"
#include "totals/rollup.h"
#include "view/index.h"

static char *meaning_of(const StoredColumn *column, Oid source);

/* An upstream view's columns are renumbered when its own query changes. */
static Node *
spell_out(Node *node, void *upstream)
{
	List *columns;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, spell_out, upstream);
	columns = stored_columns_of(definition_stored_query(upstream, PART_BLOCK));
	return (Node *) makeConst(
		TEXTOID, -1, get_typcollation(TEXTOID), -1,
		CStringGetTextDatum(meaning_of(list_nth(columns, ((Var *) node)->varattno - 1),
									   ((Definition *) upstream)->source)),
		false, false);
}

/* A helper's number says nothing either, but its comment is its definition. */
static char *
meaning_of(const StoredColumn *column, Oid source)
{
	Definition *upstream = get_rel_relkind(source) == RELKIND_VIEW ? definition_find(source) : NULL;
	Node *expr = upstream ? spell_out(column->expr, upstream) : column->expr;
	OwnerContext context;
	char *text;
	char *definition;

	owner_enter(&context, GetUserId(), list_make1(owner_empty_search_path()));

	/* With even its outermost implicit cast, which a dump would make an explicit one. */
	(void) sql_use_exact_literals();
	text = deparse_expression(expr, deparse_context_for(get_rel_name(source), source), false, true);
	owner_leave(&context);
	if (column->kind != STORED_FOLD || !IsA(expr, Aggref) || strstr(text, "_helper") == NULL)
		return text;
	definition = GetComment(((Aggref *) expr)->aggfnoid, ProcedureRelationId, 0);
	return definition ? psprintf("%s %s", definition, strchr(strstr(text, "_helper"), '(')) : text;
}

void
live_describe_columns(Definition *def)
{
	foreach_ptr (StoredColumn, column, stored_columns_of(definition_stored_query(def, PART_BLOCK)))
		definition_set_option(def, psprintf(OPTION_WAS "%s", stored_column_name(column)),
							  meaning_of(column, def->source));
}

void
live_forget_columns(Definition *def)
{
	ListCell *cell;

	foreach (cell, def->options)
		if (strncmp(lfirst_node(DefElem, cell)->defname, OPTION_WAS, strlen(OPTION_WAS)) == 0)
			def->options = foreach_delete_current(def->options, cell);
}

static char *
filter_of(Query *block, Oid source)
{
	Node *filter = block->jointree->quals ? block->jointree->quals : makeBoolConst(true, false);

	return meaning_of(&(StoredColumn){STORED_KEY, 0, filter}, source);
}

bool
live_counts_same_rows(const Definition *def, const Split *split)
{
	Query *block = definition_stored_query(def, PART_BLOCK);

	return split->source == def->source &&
		   stored_column_find(stored_columns_of(block), STORED_ROWS, 0) ==
			   stored_column_find(split->columns, STORED_ROWS, 0) &&
		   strcmp(filter_of(block, def->source), filter_of(split->block, split->source)) == 0;
}

static List *
meanings_of(List *columns, Oid source)
{
	List *meanings = NIL;

	foreach_ptr (StoredColumn, column, columns)
		meanings = lappend(meanings,
						   makeString(psprintf("%d %s", column->kind, meaning_of(column, source))));
	return meanings;
}

bool
live_has_totals_for(const Definition *def, const Split *split, bool exactly)
{
	List *stored =
		meanings_of(stored_columns_of(definition_stored_query(def, PART_BLOCK)), def->source);
	List *needed = meanings_of(split->columns, split->source);

	if (!live_counts_same_rows(def, split))
		return false;
	return exactly ? equal(stored, needed) &&
						 live_has_same_columns(definition_part(def, PART_ROWS), split)
				   : list_difference(needed, stored) == NIL;
}

bool
live_has_same_columns(Oid rows, const Split *split)
{
	foreach_ptr (StoredColumn, column, split->columns)
		if (get_attnum(rows, stored_column_name(column)) != foreach_current_index(column) + 1)
			return false;
	return get_attnum(rows, STORED_UNKNOWN) == list_length(split->columns) + 1;
}

/* "sum" for the column sum_2. */
static String *
kind_in_name(const char *column)
{
	return makeString(pnstrdup(column, strcspn(column, "_")));
}

/* The same query has the same columns over other types, except that only float sums have peaks. */
AttrMap *
live_match_in_order(Oid old_rows, const Split *split)
{
	List *old = view_column_names(old_rows);
	AttrMap *map = make_attrmap(list_length(old));
	int count = list_length(split->columns);
	int new = 0;

	for (int i = 0; i < map->maplen - 1; i++)
	{
		String *kind = kind_in_name(strVal(list_nth(old, i)));
		bool is_peak = strcmp(strVal(kind), "peak") == 0;

		if (!is_peak && new < count &&
			((StoredColumn *) list_nth(split->columns, new))->kind == STORED_PEAK)
			new ++;
		if (new < count &&
			equal(kind, kind_in_name(stored_column_name(list_nth(split->columns, new)))))
			map->attnums[i] = ++new;
		else if (!is_peak)
			return NULL;
	}
	return new == count || (new == count - 1 &&
							((StoredColumn *) llast(split->columns))->kind == STORED_PEAK)
			   ? map
			   : NULL;
}

AttrMap *
live_match_columns(const Definition *def, Oid old_rows, const Split *split)
{
	Relation table = table_open(old_rows, AccessShareLock);
	AttrMap *map = make_attrmap(RelationGetNumberOfAttributes(table));

	table_close(table, NoLock);
	foreach_ptr (StoredColumn, column, split->columns)
	{
		char *meaning = meaning_of(column, split->source);

		for (int i = 0; i < map->maplen; i++)
		{
			char *name = get_attname(old_rows, i + 1, false);
			char *kind = stored_column_name(column);
			const char *old = definition_option(def, psprintf(OPTION_WAS "%s", name));

			if (map->attnums[i] == InvalidAttrNumber && old != NULL &&
				strncmp(name, kind, strcspn(kind, "_")) == 0 &&
				(column->kind == STORED_ROWS || strcmp(old, meaning) == 0))
			{
				map->attnums[i] = foreach_current_index(column) + 1;
				break;
			}
		}
	}
	return map;
}

AttrNumber
live_origin_of(const AttrMap *map, AttrNumber attnum)
{
	for (int i = 0; i < map->maplen; i++)
		if (map->attnums[i] == attnum)
			return i + 1;
	return InvalidAttrNumber;
}

/* A new key is NULL in old totals.  One that is not shown would make them lose their partners. */
static void
check_keys(const Definition *def, Oid old_rows, const Split *split, const AttrMap *map)
{
	int old_keys = get_attnum(old_rows, stored_column_name(&(StoredColumn){STORED_ROWS})) - 1;
	bool fits = !split->regroups || old_keys == stored_column_find(split->columns, STORED_ROWS, 0);

	for (int i = 0; i < old_keys; i++)
		fits &= map->attnums[i] != InvalidAttrNumber;
	if (!fits)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot change the keys of live view \"%s\", which holds history", def->name),
			errdetail("Its totals cannot be regrouped without their source rows."),
			errhint("Keep its keys, and only add to GROUP BY; or create another view."));
}

static bool
is_cast(Oid old_rows, AttrNumber origin, Node *expr)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(old_rows, origin, &type, &typmod, &collation);
	return type != exprType(expr) || typmod != exprTypmod(expr) || collation != exprCollation(expr);
}

/* The old column that gives a new one its value.  A sum that becomes a float is its own peak. */
static AttrNumber
origin_for(const Split *split, const AttrMap *map, int position)
{
	StoredColumn *column = list_nth(split->columns, position);
	AttrNumber origin = live_origin_of(map, position + 1);

	if (origin == InvalidAttrNumber && column->kind == STORED_PEAK)
		return live_origin_of(map,
							  stored_column_find(split->columns, STORED_SUM, column->number) + 1);
	return origin;
}

/* The inbox cannot say what is unknown, so that is put in once the groups are merged. */
void
live_add_groups(const Definition *def, const char *groups)
{
	Rollup *rollup = live_lock(def, true);
	char *keys = stored_column_list(rollup->columns, rollup->nkeys, "given");
	List *measures = NIL;
	OwnerContext context;

	sql_run_at(
		GetLatestSnapshot(),
		"INSERT INTO %s SELECT %s, %d FROM (%s) AS given WHERE rows OPERATOR(pg_catalog.>) 0",
		sql_relation_name(rollup->inbox),
		stored_column_list(rollup->columns, rollup->ncolumns, NULL), SIGN_ADDED, groups);
	live_merge_all(def);

	for (int i = rollup->nkeys + 1; i < rollup->ncolumns; i++)
		measures = lappend(measures,
						   psprintf("%1$s = CASE WHEN %2$d <> ALL (lost.numbers) THEN %1$s END, ",
									stored_column_name(list_nth(rollup->columns, i)), i + 1));

	/* Records, unlike their fields, are equal where both are NULL.  COALESCE keeps them whole. */
	owner_enter(&context, def->owner, list_make1(owner_empty_search_path()));
	sql_run_at(
		GetLatestSnapshot(),
		"UPDATE %s AS merged SET %s unknown = ARRAY(SELECT DISTINCT unnest(unknown || lost.numbers) ORDER BY 1) "
		"FROM (SELECT ROW(%s) AS keys, array_agg(number) AS numbers FROM (%s) AS given, unnest(unknown) AS number"
		" GROUP BY (%s) HAVING count(*) > 0) AS lost WHERE coalesce(ROW(%s)) = coalesce(lost.keys)",
		sql_relation_name(rollup->rows), sql_join(measures, ""), keys, groups, keys,
		stored_column_list(rollup->columns, rollup->nkeys, "merged"));
	owner_leave(&context);
}

/* Keys that are cast may become equal.  Only if it `truncates` may a value be too long. */
void
live_carry_rows(const Definition *def, Oid old_rows, const Split *split, const AttrMap *map,
				bool truncates)
{
	List *values = NIL;
	List *unknown = NIL;
	bool casts_keys = false;
	char *groups;

	check_keys(def, old_rows, split, map);
	foreach_ptr (StoredColumn, column, split->columns)
	{
		int attnum = foreach_current_index(column) + 1;
		AttrNumber origin = origin_for(split, map, attnum - 1);
		bool is_string = TypeCategory(exprType(column->expr)) == TYPCATEGORY_STRING;

		values = lappend(
			values,
			psprintf("%s(%s::%s) AS %s", column->kind == STORED_PEAK ? "pg_catalog.abs" : "",
					 origin ? get_attname(old_rows, origin, false) : "NULL",
					 sql_type_name(exprType(column->expr),
								   truncates || !is_string ? exprTypmod(column->expr) : -1),
					 stored_column_name(column)));
		if (column->kind == STORED_KEY)
			casts_keys |= origin && is_cast(old_rows, origin, column->expr);
		else
			unknown = lappend(
				unknown,
				origin ? psprintf("CASE WHEN %d OPERATOR(pg_catalog.=) ANY (unknown) THEN %d END",
								  origin, attnum)
					   : psprintf("%d", attnum));
	}
	groups = psprintf(
		"SELECT %s, NULLIF(pg_catalog.array_remove(ARRAY[%s], NULL), '{}')::pg_catalog.int2[] AS unknown FROM %s",
		sql_join(values, ", "), sql_join(unknown, ", "), sql_relation_name(old_rows));
	CommandCounterIncrement();
	if (casts_keys)
	{
		live_index_keys(def);
		live_add_groups(def, groups);
	}
	else
		sql_run_at(GetLatestSnapshot(), "INSERT INTO %s %s", definition_part_sql(def, PART_ROWS),
				   groups);
}

/*
 * Leaving an aggregate out says that its history may go.  A new one with its name,
 * or of its kind, is more likely an edit.
 */
void
live_refuse_edits(const Definition *def, Oid old_rows, const Split *split, const AttrMap *map,
				  List *columns)
{
	List *discarded = NIL;

	/* The last is that of the unknown columns. */
	for (int i = 0; i < map->maplen - 1; i++)
		if (map->attnums[i] == InvalidAttrNumber)
			discarded = lappend(discarded, kind_in_name(get_attname(old_rows, i + 1, false)));

	foreach_ptr (TargetEntry, column,
				 discarded ? expression_unfiltered_query(def)->targetList : NIL)
	{
		List *fresh = NIL;
		Bitmapset *read = NULL;

		if (column->resjunk)
			continue;
		foreach_node (Var, var, pull_vars_of_level((Node *) column->expr, 0))
			read = bms_add_member(read, Max(var->varattno, 0));
		for (int attnum = 1; attnum <= list_length(split->columns); attnum++)
			if (live_origin_of(map, attnum) == InvalidAttrNumber &&
				(list_member(columns, makeString(column->resname)) ||
				 list_member(discarded, kind_in_name(stored_column_name(
											list_nth(split->columns, attnum - 1))))) &&
				(split->level != split->final || bms_is_member(attnum, read)))
				fresh = lappend(fresh, psprintf("%d", attnum));
		if (fresh != NIL &&
			sql_run_at(GetLatestSnapshot(),
					   "SELECT FROM %s WHERE unknown OPERATOR(pg_catalog.&&) '{%s}' LIMIT 1",
					   definition_part_sql(def, PART_ROWS), sql_join(fresh, ",")) > 0)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot change the aggregate of column \"%s\" of live view \"%s\"",
					   column->resname, def->name),
				errdetail(
					"The totals of the aggregate that it replaces would be lost, and the source cannot supply new ones."),
				errhint("Keep the old aggregate beside it.  To discard its history, "
						"first give the view a query with neither."));
	}
}
