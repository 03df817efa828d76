/*
 * advice.c
 *    Pointing the way out of commands that core would refuse without one.
 *
 * Nothing is refused here that core would allow, and each error has core's
 * SQLSTATE.  So no lock is needed: what we miss, core catches.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "ddl/advice.h"
#include "definition/definition.h"
#include "definition/dependents.h"

/* One that create_view() made, and not one of core's materialized views or a state table. */
static Definition *
our_view(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_VIEW ? definition_find(relid) : NULL;
}

static void
refuse_index(const IndexStmt *index)
{
	Definition *def = our_view(definition_owned_relation(index->relation));

	if (def != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot create index on %s view \"%s\"", definition_kind_name(def->kind),
					   def->name),
				errhint("Use matview_ch.create_index(), which indexes what the view stores."));
}

static void
refuse_refresh(const RefreshMatViewStmt *refresh)
{
	Definition *def = our_view(definition_owned_relation(refresh->relation));

	if (def != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use REFRESH MATERIALIZED VIEW on %s view \"%s\"",
					   definition_kind_name(def->kind), def->name),
				def->kind == KIND_REFRESHABLE
					? errhint("Use matview_ch.refresh_view().")
					: errhint("It follows each write.  To recompute it, use "
							  "matview_ch.rebuild_view()."));
}

/* `users` are the views whose rules read a column of the table.  NULL if we have no advice. */
static const char *
way_to_free_column(const Definition *def, List *users, Oid table)
{
	if (table == definition_part(def, PART_ROWS))
		return NULL;
	if (def->kind == KIND_STATE_TABLE)
		return "Give the table the plain engine and no ttl with matview_ch.set_engine(), change "
			   "the column, and set the engine again.";

	/* The table is its target, or one that a live view joins when it is read. */
	if (list_member_oid(users, def->relid))
		return psprintf("Drop the view, which %s, change the column, and create the view again.  "
						"matview_ch.show_create() gives the call.",
						table == def->target ? "leaves its target" : "loses any history it holds");
	if (list_member_oid(users, definition_part(def, PART_QUERY)))
		return ADVICE_DETACH;
	return NULL;
}

static void
refuse_new_type(Oid table, const char *column)
{
	AttrNumber attnum = get_attnum(table, column);
	List *users = attnum > 0 ? dependents_by_column(table, attnum) : NIL;
	ListCell *cell;

	foreach (cell, users)
	{
		Oid user = lfirst_oid(cell);
		Definition *def = our_view(user);
		const char *hint;

		if (def == NULL)
			def = definition_of_part(user);
		if (def == NULL || (hint = way_to_free_column(def, users, table)) == NULL)
			continue;
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot alter type of column \"%s\"", column),
				def->kind == KIND_STATE_TABLE
					? errdetail("The engine of table %s uses it.", definition_name_sql(def))
					: errdetail("The %s view %s uses it.", definition_kind_name(def->kind),
								definition_name_sql(def)),
				errhint("%s", hint));
	}
}

static void
refuse_new_types(const AlterTableStmt *alter)
{
	ListCell *cell;

	/* Drops come first, and may take the view along. */
	foreach (cell, alter->cmds)
		if (lfirst_node(AlterTableCmd, cell)->behavior == DROP_CASCADE)
			return;
	foreach (cell, alter->cmds)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_AlterColumnType)
			refuse_new_type(definition_owned_relation(alter->relation),
							lfirst_node(AlterTableCmd, cell)->name);
}

void
advice_refuse_doomed(Node *statement)
{
	if (IsA(statement, IndexStmt))
		refuse_index((IndexStmt *) statement);
	else if (IsA(statement, RefreshMatViewStmt))
		refuse_refresh((RefreshMatViewStmt *) statement);
	else if (IsA(statement, AlterTableStmt))
		refuse_new_types((AlterTableStmt *) statement);
}
