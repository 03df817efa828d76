/*
 * stand_in.c
 *    Names that stand for other tables: Distributed, Buffer and merge().
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "dialect/query/lookup.h"
#include "dialect/runtime/scalar.h"

/* The table that a Distributed or Buffer table writes to; NULL for any other. */
ChName *
ch_local_name(const ChTable *table)
{
	List *names = ch_stands_in(table) && table->query && table->engine->name &&
						  (strcmp(table->engine->name, "Distributed") == 0 ||
						   strcmp(table->engine->name, "Buffer") == 0)
					  ? ch_parse_query_text(table->query)->tables
					  : NIL;

	return names ? linitial(names) : NULL;
}

/* The local table, if `table` has all of its columns and so is only another name for it. */
ChTable *
ch_stands_for(ChScript *script, ChTable *table)
{
	const ChName *name = ch_local_name(table);

	return name && ch_parse_query_text(table->query)->has_star ? ch_require_table(script, name)
															   : table;
}

static bool
matches(const ChName *pattern, const char *name)
{
	const char *problem;
	char *regex = ch_translate_pattern(pattern->name, PATTERN_MATCH, &problem);

	if (!regex)
		ch_refuse(pattern->spot, psprintf("a pattern with %s", problem), CH_PATTERN_HINT);
	return strncmp(name, "_mv_", strlen("_mv_")) != 0 &&
		   DatumGetBool(DirectFunctionCall2Coll(textregexeq, C_COLLATION_OID,
												CStringGetTextDatum(name),
												CStringGetTextDatum(regex)));
}

bool
ch_name_means(ChScript *script, const ChName *name, const ChTable *table)
{
	return strcmp(ch_database_of(script, name), table->database) == 0 &&
		   (name->is_pattern ? matches(name, table->name) : strcmp(name->name, table->name) == 0);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((ChTable *) lfirst(a))->name, ((ChTable *) lfirst(b))->name);
}

/* In the order of their names, and without the view that is being translated. */
static List *
matching_tables(ChScope *scope, const ChName *pattern)
{
	const char *database = ch_database_of(scope->script, pattern);
	Relation rel = table_open(RelationRelationId, AccessShareLock);
	List *tables = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_class_relnamespace, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(get_namespace_oid(database, true)));
	scan = systable_beginscan(rel, InvalidOid, false, NULL, 1, &key);
	while ((tuple = systable_getnext(scan)))
	{
		Form_pg_class row = (Form_pg_class) GETSTRUCT(tuple);

		/* Looking a table up adds it to the script's. */
		if (strchr("rpvmf", row->relkind) && !row->relispartition &&
			matches(pattern, NameStr(row->relname)))
			ch_find_table(scope->script, &(ChName){pattern->spot, database, NameStr(row->relname)});
	}
	systable_endscan(scan);
	table_close(rel, AccessShareLock);

	foreach_ptr (ChTable, table, scope->script->tables)
		if (!table->is_dropped && !table->is_detached &&
			ch_name_means(scope->script, pattern, table) &&
			(!scope->view || strcmp(ch_table_sql(table), scope->view) != 0))
			tables = lappend(tables, table);
	list_sort(tables, compare_names);
	return tables;
}

/* A table gives zero for a column that only others have. */
static char *
branch_text(const ChTable *table, List *columns)
{
	List *items = NIL;

	foreach_ptr (const ChColumn, column, columns)
		items =
			lappend(items, ch_find_column(table, column->name) || ch_find_alias(table, column->name)
							   ? (char *) ch_quote_name(column->name)
							   : psprintf("defaultValueOfTypeName(%s) AS %s",
										  ch_quote_string(ch_type_text(column->type)),
										  ch_quote_name(column->name)));
	items = lappend(items, psprintf("%s AS " CH_TABLE_COLUMN, ch_quote_string(table->name)));
	return psprintf("SELECT %s FROM %s", sql_join(items, ", "), ch_table_text(table));
}

/* What merge() stands for, in ClickHouse's SQL. */
char *
ch_merge_query(ChScope *scope, ChName *pattern)
{
	List *tables = matching_tables(scope, pattern);
	ChTable all = {0};
	List *branches = NIL;

	/* In ClickHouse, inserts into the tables do not reach such a view. */
	if (scope->keeps_zone && linitial(scope->select->from) == llast(scope->select->from))
		ch_refuse(pattern->spot, "an incremental view of merge()", "Make a view of each table.");
	pattern->spelling =
		psprintf("merge(%s, %s)", ch_quote_string(ch_database_of(scope->script, pattern)),
				 ch_quote_string(pattern->name));
	foreach_ptr (ChTable, match, tables)
		foreach_ptr (ChColumn, column, match->columns)
			if (!column->is_ephemeral && strcmp(column->name, CH_TABLE_COLUMN) != 0 &&
				!ch_find_column(&all, column->name))
				all.columns = lappend(all.columns, column);
	foreach_ptr (ChTable, match, tables)
		branches = lappend(branches, branch_text(match, all.columns));
	if (!branches && !scope->view)
		ch_error(pattern->spot, ERRCODE_UNDEFINED_TABLE, "no table matches \"%s\"", pattern->name);
	return branches ? sql_join(branches, " UNION ALL ")
					: "SELECT '' AS _nothing, '' AS " CH_TABLE_COLUMN " WHERE false";
}
