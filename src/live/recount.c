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
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/guard.h"
#include "definition/identity.h"
#include "inbox/sign.h"
#include "live/live.h"
#include "split/stored.h"

#define OPTION_FILES OPTION_WAS "files"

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

void
live_note_present(Definition *def)
{
	char *present = definition_part_sql(def, PART_PRESENT);
	char *block = definition_subquery_sql(def, PART_BLOCK);

	live_restore_expired(def);
	sql_run("CREATE TABLE %s USING heap AS %s WITH NO DATA", present, block);
	identity_provide(definition_part(def, PART_PRESENT));
	sql_run_at(GetLatestSnapshot(), "INSERT INTO %s %s", present, block);
	guard_storage(def);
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

/* Text that is the same for the same rows, whatever their order or scale.  A state has none. */
static char *
digest_of(const StoredColumn *column)
{
	char *name = stored_column_name(column);

	if (column->kind == STORED_KEY || column->kind == STORED_PEAK || column->kind >= STORED_STATE)
		return "NULL";
	if (exprType(column->expr) == FLOAT8OID)
		return psprintf("to_char(%s, '9.999999EEEE')", name);
	return exprType(column->expr) == NUMERICOID ? psprintf("trim_scale(%s)", name) : name;
}

/*
 * The rows for the inbox, from two queries that are as a survey's totals.  After writes, a group
 * with fewer rows may have been corrected or have lost some, and only the owner can say.  But if
 * the source has as many rows as it had, none was lost; and a group that has none in a new table
 * was.  Such a table may also have the rows of a group's history again, which side 0 shows.
 */
static char *
differences_sql(const char *before, const char *after, Oid old_rows, const Split *split,
				const AttrMap *map, bool unwritten, bool same_files)
{
	const char *is_certain = unwritten	  ? "true"
							 : same_files ? "before = 0 OR after >= before OR balance = 0"
										  : "before = 0 AND is_new";
	bool is_same = unwritten || same_files;
	List *old = NIL;
	List *digests = NIL;
	List *results = NIL;
	char *keys = stored_column_list(split->columns,
									stored_column_find(split->columns, STORED_ROWS, 0), NULL);

	foreach_ptr (StoredColumn, column, split->columns)
	{
		AttrNumber origin = live_origin_of(map, foreach_current_index(column) + 1);

		old = lappend(old, psprintf("%s::%s AS %s",
									origin ? get_attname(old_rows, origin, false) : "NULL",
									sql_type_name(exprType(column->expr), exprTypmod(column->expr)),
									stored_column_name(column)));
		digests = lappend(digests, origin ? digest_of(column) : "NULL");
		results = lappend(results, column->kind == STORED_ROWS
									   ? psprintf("CASE WHEN %s THEN rows END", is_certain)
									   : stored_column_name(column));
	}
	keys = keys[0] ? keys : "true";
	return psprintf(
		"SELECT %s, CASE WHEN %s THEN sign ELSE %d END FROM ("
		" SELECT *, sum(CASE WHEN side < 0 THEN -sign * rows ELSE 0 END) OVER pair AS before,"
		"  sum(CASE WHEN side > 0 THEN sign * rows ELSE 0 END) OVER pair AS after,"
		"  bool_and(side <> 0) OVER pair AS is_new,"
		"  sum(sign * rows) OVER () AS balance, bool_or(is_unpaired) OVER pair AS differs FROM ("
		"  SELECT *, CASE WHEN step < 0 THEN -side ELSE side END AS sign,"
		"   sum(side) OVER steps <> 0 OR min(digest) OVER steps <> max(digest) OVER steps AS is_unpaired"
		"  FROM (SELECT *, ROW(%s)::text COLLATE \"C\" AS digest FROM ("
		"   SELECT %s, step, -1 AS side FROM (%s) AS old UNION ALL SELECT *, 1 FROM (%s) AS new"
		"   UNION ALL SELECT %s, NULL, 0 FROM %s WHERE %s"
		"  ) AS sides WHERE rows > 0) AS digested WINDOW steps AS (PARTITION BY %s, step)"
		" ) AS stepped WINDOW pair AS (PARTITION BY %s)) AS paired "
		"WHERE differs AND side <> 0 AND (after > 0 OR %s OR balance = 0)",
		sql_join(results, ", "), is_certain, GAP_DETACHED, sql_join(digests, ", "),
		sql_join(old, ", "), before, after, sql_join(old, ", "), sql_relation_name(old_rows),
		is_same ? "false" : "true", keys, keys, is_same ? "true" : "false");
}

static char *
totals_sql(const char *from, bool has_steps)
{
	return psprintf("SELECT *%s FROM %s AS totals", has_steps ? "" : ", 0 AS step", from);
}

/* If nothing was noted, all of the totals may be of rows that the source had. */
void
live_recount(const Definition *def, const Survey *survey, Oid old_rows, const Split *split,
			 const AttrMap *map, bool unwritten, bool same_files)
{
	Oid noted = survey ? survey->before.totals : definition_part(def, PART_PRESENT);
	OwnerContext context;
	Query *differences;

	live_restore_expired(def);
	owner_enter(&context, def->owner, list_make1(view_narrow_search_path(split->block)));
	differences = sql_parse_select(differences_sql(
		totals_sql(sql_relation_name(OidIsValid(noted) ? noted : old_rows), survey != NULL),
		totals_sql(survey ? sql_relation_name(survey->after.totals)
						  : definition_subquery_sql(def, PART_BLOCK),
				   survey != NULL),
		old_rows, split, map, unwritten && OidIsValid(noted), same_files));
	owner_leave(&context);
	sql_run_at(GetLatestSnapshot(), "INSERT INTO %s %s", definition_part_sql(def, PART_INBOX),
			   sql_query_text(differences));
}
