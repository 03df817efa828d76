/*
 * stored.c
 *    The columns that a live view stores, and their names.
 */
#include "postgres.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "split/stored.h"

static const char *const kind_names[] = {
	[STORED_KEY] = "key", [STORED_ROWS] = "rows",	[STORED_COUNT] = "count",
	[STORED_SUM] = "sum", [STORED_PEAK] = "peak",	[STORED_MIN] = "min",
	[STORED_MAX] = "max", [STORED_STATE] = "state", [STORED_FOLD] = "fold",
};

char *
stored_column_name(const StoredColumn *column)
{
	if (column->kind == STORED_ROWS)
		return pstrdup(kind_names[STORED_ROWS]);
	return psprintf("%s_%d", kind_names[column->kind], column->number);
}

bool
stored_is_key(Oid relid, AttrNumber attnum)
{
	char *name = get_attname(relid, attnum, true);

	return name != NULL &&
		   strcmp(name, stored_column_name(&(StoredColumn){STORED_KEY, attnum})) == 0;
}

char *
stored_column_list(List *columns, int count, const char *alias)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < count; i++)
		appendStringInfo(&list, "%s%s%s%s", i > 0 ? ", " : "", alias ? alias : "", alias ? "." : "",
						 stored_column_name(list_nth(columns, i)));
	return list.data;
}

static StoredColumn *
parse_column(const TargetEntry *entry)
{
	StoredColumn *column = palloc(sizeof(StoredColumn));
	const char *number = entry->resname ? strchr(entry->resname, '_') : NULL;

	column->expr = (Node *) entry->expr;
	column->number = number ? (int) strtol(number + 1, NULL, 10) : 0;
	for (column->kind = 0; !entry->resjunk && column->kind < lengthof(kind_names); column->kind++)
		if (entry->resname && strcmp(stored_column_name(column), entry->resname) == 0)
			return column;
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("an internal view of a live view has been altered"),
			errhint("Create the live view again."));
}

List *
stored_columns_of(Query *block)
{
	List *columns = NIL;

	if (block == NULL)
		elog(ERROR, "a live view lacks its block");
	block = copyObject(block);
	compat_flatten_group_exprs(block);
	foreach_ptr (TargetEntry, entry, block->targetList)
		columns = lappend(columns, parse_column(entry));
	return columns;
}

int
stored_column_find(List *columns, StoredKind kind, int number)
{
	foreach_ptr (StoredColumn, column, columns)
		if (column->kind == kind && column->number == number)
			return foreach_current_index(column);
	return -1;
}

char *
stored_columns_read_by(Node *expr, int varno)
{
	List *numbers = NIL;

	foreach_node (Var, var, pull_vars_of_level(expr, 0))
		if ((int) var->varno == varno)
			numbers = lappend(numbers, psprintf("%d", var->varattno));
	return psprintf("'{%s}'", sql_join(numbers, ","));
}
