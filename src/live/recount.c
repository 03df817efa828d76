/*
 * recount.c
 *    Making a view's history agree with the rows that its source has now.
 *
 * Under keep_history a deleted row is subtracted, so every row of the source must
 * have been added.  A new WHERE, or a time without triggers, breaks that.  So the
 * old query's totals of the source are noted when it goes, and where the new one's
 * differ, they take their place.  What was history before is left as it is.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/identity.h"
#include "inbox/sign.h"
#include "live/live.h"
#include "split/stored.h"
#include "split/template.h"
#include "totals/snapshot.h"

#define OPTION_FILES OPTION_WAS "files"
#define INPUTS "_inputs"

/* Only a hint: after a restore they differ, which makes us more careful. */
static List *
files_of(const Definition *def)
{
	List *files = NIL;

	foreach_oid (member, find_all_inheritors(definition_root_source(def), NoLock, NULL))
	{
		Relation table = table_open(member, AccessShareLock);

		files = lappend(files, psprintf("%u:%u", member, table->rd_rel->relfilenode));
		table_close(table, NoLock);
	}
	return files;
}

/*
 * A state's bytes depend on the order of its values, and its result does not tell them apart.  So
 * beside each, this gives a sum of their hashes.
 */
static char *
present_sql(const Definition *def)
{
	Query *block = definition_stored_query(def, PART_BLOCK);

	foreach_ptr (StoredColumn, column, stored_columns_of(block))
	{
		Aggref *call = (Aggref *) column->expr;
		List *inputs = NIL;

		if (column->kind < STORED_STATE || !IsA(call, Aggref))
			continue;
		for (int i = 1; i <= list_length(call->args); i++)
			inputs = lappend(inputs, psprintf("$%d", i));
		block->targetList = lappend(
			block->targetList,
			makeTargetEntry((Expr *) template_expand(
								psprintf("sum(hashtextextended(ROW(%s)::text COLLATE \"C\", 0))",
										 sql_join(inputs, ", ")),
								get_tlist_exprs(call->args, false), (Node *) call->aggfilter),
							list_length(block->targetList) + 1,
							psprintf("%s" INPUTS, stored_column_name(column)), false));
	}
	return sql_query_text(block);
}

/* Unlogged, the table is not published to a subscriber that would never have it. */
void
live_note_present(Definition *def, bool lasts)
{
	char *present = definition_part_sql(def, PART_PRESENT);
	char *block = present_sql(def);

	live_restore_expired(def);
	definition_drop_part(def, PART_PRESENT);
	sql_run("CREATE %s TABLE %s USING heap AS %s WITH NO DATA", lasts ? "" : "UNLOGGED", present,
			block);
	identity_provide(definition_part(def, PART_PRESENT));
	sql_run_at(snapshot_latest(), "INSERT INTO %s %s", present, block);
	definition_set_option(def, OPTION_FILES, sql_join(files_of(def), ","));
}

bool
live_has_same_files(const Definition *def)
{
	const char *noted = definition_option(def, OPTION_FILES);
	char *now = psprintf(",%s,", sql_join(files_of(def), ","));
	List *files;
	ListCell *cell;

	if (noted == NULL || !SplitGUCList(pstrdup(noted), ',', &files))
		return false;
	foreach (cell, files)
		if (strstr(now, psprintf(",%s,", (char *) lfirst(cell))) == NULL)
			return false;
	return true;
}

List *
live_new_tables(const Definition *def)
{
	const char *noted = definition_option(def, OPTION_FILES);
	List *tables = NIL;

	foreach_oid (member,
				 noted ? find_all_inheritors(definition_root_source(def), NoLock, NULL) : NIL)
		if (strstr(psprintf(",%s", noted), psprintf(",%u:", member)) == NULL)
			tables = lappend_oid(tables, member);
	return tables;
}

/* Text that is the same for the same rows, whatever their order or scale. */
static char *
digest_of(const StoredColumn *column, const char *name, Oid before, const char *origin)
{
	if (column->kind >= STORED_STATE && get_attnum(before, psprintf("%s" INPUTS, origin)) > 0)
		return psprintf("%s" INPUTS, name);
	if (column->kind == STORED_KEY || column->kind == STORED_PEAK || column->kind >= STORED_STATE)
		return "NULL";
	if (exprType(column->expr) == FLOAT8OID)
		return psprintf("to_char(%s, '9.999999EEEE')", name);
	return exprType(column->expr) == NUMERICOID ? psprintf("trim_scale(%s)", name) : pstrdup(name);
}

/*
 * The rows for the inbox, from the totals of the source before and after.  After writes, a group
 * with fewer rows may have been corrected or have lost some, and only the owner can say.  But if
 * the source has as many rows as it had, none was lost; and a group that has none in a new table
 * was.  Such a table may also have the rows of a group's history again, which sign 0 shows.
 */
static char *
differences_sql(Oid before, const char *after, Oid old_rows, const Split *split, const AttrMap *map,
				bool unwritten, bool same_files)
{
	const char *is_certain = unwritten	  ? "true"
							 : same_files ? "before = 0 OR after >= before OR balance = 0"
										  : "before = 0 AND is_new";
	bool is_same = unwritten || same_files;
	List *old = NIL;
	List *old_digests = NIL;
	List *new_digests = NIL;
	List *results = NIL;
	char *keys = stored_column_list(split->columns,
									stored_column_find(split->columns, STORED_ROWS, 0), NULL);

	foreach_ptr (StoredColumn, column, split->columns)
	{
		AttrNumber attnum = live_origin_of(map, foreach_current_index(column) + 1);
		char *origin = attnum ? get_attname(before, attnum, false) : NULL;
		char *name = stored_column_name(column);
		char *value = psprintf("%s::%s", origin ? origin : "NULL",
							   sql_type_name(exprType(column->expr), exprTypmod(column->expr)));

		old = lappend(old, psprintf("%s AS %s", value, name));
		results = lappend(results, column->kind == STORED_ROWS
									   ? psprintf("CASE WHEN %s THEN rows END", is_certain)
									   : name);
		if (origin == NULL)
			continue;
		old_digests =
			lappend(old_digests, digest_of(column, column->kind >= STORED_STATE ? origin : value,
										   before, origin));
		new_digests = lappend(new_digests, digest_of(column, name, before, origin));
	}
	return psprintf(
		"SELECT %s, CASE WHEN %s THEN sign ELSE %d END FROM ("
		" SELECT *, sum(CASE WHEN sign < 0 THEN rows ELSE 0 END) OVER pair AS before,"
		"  sum(CASE WHEN sign > 0 THEN rows ELSE 0 END) OVER pair AS after,"
		"  sum(sign * rows) OVER () AS balance, bool_and(sign <> 0) OVER pair AS is_new,"
		"  sum(sign) OVER pair <> 0 OR min(digest) OVER pair <> max(digest) OVER pair AS differs"
		" FROM (SELECT %s, -1 AS sign, ROW(%s)::text COLLATE \"C\" AS digest FROM %s"
		"  UNION ALL SELECT %s, 1, ROW(%s)::text FROM (%s) AS new"
		"  UNION ALL SELECT %s, 0, NULL FROM %s WHERE %s"
		" ) AS sides WHERE rows > 0 WINDOW pair AS (PARTITION BY %s)) AS paired "
		"WHERE differs AND sign <> 0 AND (after > 0 OR %s OR balance = 0)",
		sql_join(results, ", "), is_certain, GAP_DETACHED, sql_join(old, ", "),
		sql_join(old_digests, ", "), sql_relation_name(before),
		stored_column_list(split->columns, list_length(split->columns), NULL),
		sql_join(new_digests, ", "), after, sql_join(old, ", "), sql_relation_name(old_rows),
		is_same ? "false" : "true", keys[0] ? keys : "true", is_same ? "true" : "false");
}

/* If nothing was noted, all of the totals may be of rows that the source had. */
void
live_recount(const Definition *def, const Legacy *legacy, const Split *split, const AttrMap *map,
			 bool unwritten, bool same_files)
{
	bool is_noted = OidIsValid(legacy->present);
	OwnerContext context;
	Query *differences;

	live_restore_expired(def);
	owner_enter(&context, def->owner, list_make1(view_narrow_search_path(split->block)));
	differences = sql_parse_select(differences_sql(is_noted ? legacy->present : legacy->rows,
												   present_sql(def), legacy->rows, split, map,
												   unwritten && is_noted, same_files));
	owner_leave(&context);
	sql_run_at(snapshot_latest(), "INSERT INTO %s %s", definition_part_sql(def, PART_INBOX),
			   sql_query_text(differences));
}
