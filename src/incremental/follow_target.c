/*
 * follow_target.c
 *    Taking incremental views along when their target changes.
 *
 * Each view is rewritten as its own owner, who need not be the target's.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "incremental/incremental.h"
#include "target/assign.h"

static List *
views_of(Oid target)
{
	List *defs = definition_list_by_target(target);
	ListCell *cell;

	foreach (cell, defs)
		if (((Definition *) lfirst(cell))->kind != KIND_INCREMENTAL)
			defs = foreach_delete_current(defs, cell);
	return defs;
}

void
incremental_lock_views(Oid target)
{
	foreach_ptr (Definition, def, views_of(target))
		LockRelationOid(def->relid, AccessExclusiveLock);
}

static char *
select_own_columns(const Definition *def, List *retyped)
{
	Relation view = relation_open(def->relid, AccessExclusiveLock);
	List *columns = NIL;

	foreach_int (attnum, incremental_columns(def))
	{
		char *column = get_attname(def->target, attnum, false);

		columns = lappend(columns,
						  engine_as_column_sql(
							  TupleDescAttr(RelationGetDescr(view), foreach_current_index(attnum)),
							  list_member(retyped, makeString(column))
								  ? "NULL"
								  : psprintf("t.%s", quote_identifier(column))));
	}
	relation_close(view, NoLock);
	return psprintf("SELECT %s FROM %s AS t", sql_join(columns, ", "),
					sql_relation_name(def->target));
}

void
incremental_release_target(Oid target, List *retyped)
{
	foreach_ptr (Definition, def, views_of(target))
	{
		OwnerContext context;

		definition_enter(&context, def);
		view_publish(def, select_own_columns(def, retyped), &(ViewRequest){0});
		owner_leave(&context);
	}
}

/* A new type that the query's column cannot be assigned to would fail every insert. */
static void
check_types(const Definition *def)
{
	Query *query = definition_stored_query(def, PART_QUERY);
	Relation target = table_open(def->target, NoLock);

	if (query != NULL)
		(void) target_match(query, target);
	table_close(target, NoLock);
}

void
incremental_follow_target(Oid target)
{
	foreach_ptr (Definition, def, views_of(target))
	{
		OwnerContext context;

		definition_enter(&context, def);
		/* Its names differ from the target's if either side has renamed a column. */
		view_publish(
			def, incremental_select(def, incremental_columns(def), view_column_names(def->relid)),
			&(ViewRequest){0});
		check_types(def);
		owner_leave(&context);
	}
}

void
incremental_check_target(Oid target)
{
	foreach_ptr (Definition, def, views_of(target))
	{
		Query *query = definition_stored_query(def, PART_QUERY);

		if (query != NULL)
			incremental_check_groups(def, query, engine_of_table(target));
	}
}

/* Before the rename, and so before the target is locked: writers hold the source first. */
void
incremental_rename_column(Oid target, const char *from, const char *to)
{
	List *defs = NIL;

	foreach_oid (member, find_all_inheritors(target, NoLock, NULL))
		defs = list_concat(defs, views_of(member));

	foreach_ptr (Definition, view, defs)
	{
		Definition *def;
		OwnerContext context;
		Query *query;
		List *names;
		ListCell *name;

		LockRelationOid(view->relid, AccessExclusiveLock);
		def = definition_find(view->relid);
		query = def != NULL ? definition_part_query(def, PART_QUERY) : NULL;

		/* If the new name is taken, core is about to say so. */
		if (query == NULL || get_attnum(def->target, to) != InvalidAttrNumber ||
			!list_member(names = view_query_names(query), makeString(pstrdup(from))))
			continue;
		foreach (name, names)
			if (strcmp(strVal(lfirst(name)), from) == 0)
				lfirst(name) = makeString(pstrdup(to));
		capture_block_writers(def->source);
		definition_enter(&context, def);
		(void) view_store_query(def, view_name_columns(view_written_query(def), names));
		definition_store(def);
		owner_leave(&context);
	}
}
